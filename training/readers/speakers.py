"""Whose replies are learned, in the formats that say who spoke."""

from collections import Counter

from core.errors import ChinwagError
from training.turns import tidy

_LISTED = 20


class Speakers:
    def __init__(self, wanted: str | None) -> None:
        self._wanted = wanted
        self._key = _key(wanted or "")
        self._others: Counter[str] = Counter()
        self._is_found = False

    def is_wanted(self, name: str, *aliases: str) -> bool:
        if self._wanted is None:
            return True
        if self._key in map(_key, (name, *aliases)):
            self._is_found = True
            return True
        self._others[name] += 1
        return False

    def check_found(self) -> None:
        if self._wanted is None or self._is_found:
            return
        if not self._others:
            raise ChinwagError("These files don't say who spoke. Leave out --speaker.")
        names = ", ".join(tidy(name) for name, _ in self._others.most_common(_LISTED))
        raise ChinwagError(f"Nobody called '{self._wanted}' spoke. Give --speaker one of: {names}.")


def _key(name: str) -> str:
    return tidy(name).casefold().lstrip("@~ ")
