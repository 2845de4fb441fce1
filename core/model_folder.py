"""A model on disk: float16 weights, a vocabulary, and JSON that explains both. No pickle."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from core.errors import ChinwagError
from core.shapes import Kind, LanguageModelShape, Seq2SeqShape, Shape
from core.vocabulary import Vocabulary

FORMAT = 1

INFO = "model.json"
WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.model"
WRITTEN = "written.tsv.gz"  # a starter's own replies, for recall
SEEN = "seen.bloom"  # so that a headline model does not pass off its data as made up
GRAPHS = "graphs-2"  # derived and weightless; the number changes when a graph's inputs do
REPORT = "report.html"

Weights = Mapping[str, NDArray[np.float16]]


class DamagedModel(ChinwagError):
    """A folder that should hold a model is missing, or can't be loaded."""

    def __init__(self, folder: Path, message: str) -> None:
        super().__init__(message)
        self.folder = folder


@dataclass(frozen=True)
class ModelInfo:
    kind: Kind
    shape: Shape
    version: str  # a hash of the weights and the vocabulary
    parent: str | None = None  # the version that it was fine-tuned from
    data_fingerprint: str = ""
    is_private: bool = False  # it has learned from people's private talk
    is_starter: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    training: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    info: ModelInfo
    vocabulary: Vocabulary
    weights: Weights


def read_info(folder: Path) -> ModelInfo:
    if not (folder / INFO).is_file():
        raise DamagedModel(
            folder, f"{folder} is not a model folder: it has no {INFO}. `chinwag train` makes one."
        )
    try:
        fields = json.loads((folder / INFO).read_bytes())
        if fields.pop("format") > FORMAT:
            raise DamagedModel(folder, f"{folder} was made by a newer Chinwag. Upgrade to use it.")
        shape = Seq2SeqShape if fields["kind"] == "chat" else LanguageModelShape
        return ModelInfo(**{**fields, "shape": shape(**fields["shape"])})
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(folder, f"{INFO} can't be read") from error


def read_model(folder: Path, kind: Kind | None = None) -> StoredModel:
    """Load a folder, having checked that it is whole and of the right kind."""
    info = read_info(folder)
    if kind not in (None, info.kind):
        raise ChinwagError(f"{folder} is a {info.kind} model, and a {kind} model is needed here.")
    try:
        weights, vocabulary = (folder / WEIGHTS).read_bytes(), (folder / VOCABULARY).read_bytes()
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename).name} can't be read") from error
    if _version(weights, vocabulary) != info.version:
        raise damaged(folder, "its weights or vocabulary have changed since they were written")
    return StoredModel(folder, info, Vocabulary(vocabulary), safetensors.numpy.load(weights))


def write_weights(folder: Path, weights: Weights, vocabulary: Vocabulary) -> str:
    """Write what makes a model what it is, and return its version."""
    serialized = safetensors.numpy.save(dict(weights))
    (folder / WEIGHTS).write_bytes(serialized)
    (folder / VOCABULARY).write_bytes(vocabulary.serialized)
    return _version(serialized, vocabulary.serialized)


def write_info(folder: Path, info: ModelInfo) -> None:
    text = json.dumps({"format": FORMAT, **asdict(info)}, indent=2)
    (folder / INFO).write_text(text + "\n", encoding="utf-8")


def check_replaceable(folder: Path) -> None:
    """Refuse a place where writing a model would destroy anything but an older model."""
    if not folder.exists():
        return
    own = {INFO, WEIGHTS, VOCABULARY, WRITTEN, SEEN, REPORT, "README.md", ".DS_Store"}
    names = {path.name for path in folder.glob("*") if not path.match("graphs-[0-9]*")}
    if not folder.is_dir() or names - own or (names and WEIGHTS not in names):
        raise ChinwagError(f"{folder} holds something other than a model. Choose a new folder.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds."""
    check_replaceable(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    workspace = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
    try:
        (workspace / "new").mkdir()
        yield workspace / "new"
        if folder.exists():
            folder.rename(workspace / "old")
        (workspace / "new").rename(folder)
    finally:
        if not folder.exists() and (workspace / "old").exists():
            (workspace / "old").rename(folder)
        shutil.rmtree(workspace)


def damaged(folder: Path, cause: str) -> DamagedModel:
    mend = "Restore it from a backup, or train it again."
    return DamagedModel(folder, f"The model in {folder} is damaged: {cause}. {mend}")


def _version(weights: bytes, vocabulary: bytes) -> str:
    digest = hashlib.sha256(weights)
    digest.update(vocabulary)
    return digest.hexdigest()[:12]
