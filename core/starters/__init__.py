"""The bundled models. Each folder's README is its model card."""

from pathlib import Path

from core.language import is_chinese
from core.shapes import Kind

FOLDER = Path(__file__).parent

_ENGLISH_AND_CHINESE: dict[Kind, tuple[str, str]] = {
    "chat": ("chat-en", "chat-zh"),
    "headline": ("headline-en", "headline-en"),
    "text": ("text-shakespeare", "text-journey"),
}


def starter_for(kind: Kind, text: str = "") -> Path:
    """The starter that suits the language of `text`."""
    return FOLDER / _ENGLISH_AND_CHINESE[kind][is_chinese(text)]
