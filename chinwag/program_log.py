"""The program's own log, on stderr. It never holds a token or anything that a person wrote.

Our own lines are written with that in mind. Libraries' lines and exceptions' messages are not:
they quote payloads, queries and URLs. So of those only the fixed wording and the stack are kept.
"""

import logging
import re
import sys
import threading
import traceback
from types import TracebackType

from pydantic import SecretStr

from chinwag.settings import Settings
from core.errors import ChinwagError

log = logging.getLogger(__name__)

OUR_PACKAGES = ("bots", "chinwag", "core", "training")
HIDDEN = "[hidden]"


class DiscreetFormatter(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__()
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        is_ours = record.name.partition(".")[0] in OUR_PACKAGES
        text = record.getMessage() if is_ours else f"{record.name}: {_wording(record)}"
        if record.exc_info and record.exc_info[1]:
            text += "\n" + _stack(record.exc_info[1])
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname:<7} {text}"


def start_logging(settings: Settings) -> None:
    secrets = [value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)]
    handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter([secret for secret in secrets if secret]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel(settings.log_level.upper())
    sys.excepthook = _log_crash
    threading.excepthook = lambda crash: _log_crash(crash.exc_type, crash.exc_value, None)


def _log_crash(
    kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
) -> None:
    log.critical("Stopped by an unexpected error.", exc_info=error)


def _wording(record: logging.LogRecord) -> str:
    """A library's line with its numbers, but without any other value."""
    template = str(record.msg).partition("\n")[0]
    values = iter(record.args if isinstance(record.args, tuple) else ())

    def fill(_: re.Match[str]) -> str:
        value = next(values, None)
        return str(round(value, 2)) if isinstance(value, int | float) else HIDDEN

    # asyncio words its lines before logging them, with the failed call's arguments in brackets.
    return re.sub(r"%[\d.]*[a-z]", fill, re.sub(r"\(.*\)", "()", template))


def _stack(error: BaseException, depth: int = 0) -> str:
    detail = f": {error}" if isinstance(error, ChinwagError) else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    text = f"{frames}{type(error).__module__}.{type(error).__qualname__}{detail}"
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if isinstance(error, BaseExceptionGroup):
        cause = error.exceptions[0]
    return f"{_stack(cause, depth + 1)}\nwhich led to\n{text}" if cause and depth < 5 else text
