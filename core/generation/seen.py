"""Which headlines a model was trained on, as a Bloom filter: it can tell, but can't list them."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from core.language import words
from core.model_folder import SEEN

BYTES_PER_HEADLINE = 1
PROBES = 5  # with eight bits each, one new headline in 46 is mistaken for a seen one


class Seen:
    def __init__(self, folder: Path) -> None:
        self._bits = (folder / SEEN).read_bytes() if (folder / SEEN).exists() else b""

    def __contains__(self, headline: str) -> bool:
        bits = self._bits
        return bool(bits) and all(bits[byte] & mask for byte, mask in _probes(headline, len(bits)))


def write_seen(folder: Path, headlines: Iterable[str], count: int) -> None:
    bits = bytearray(max(1024, BYTES_PER_HEADLINE * count))
    for headline in headlines:
        for byte, mask in _probes(headline, len(bits)):
            bits[byte] |= mask
    (folder / SEEN).write_bytes(bits)


def _probes(headline: str, size: int) -> Iterator[tuple[int, int]]:
    digest = hashlib.sha256(" ".join(words(headline)).encode()).digest()
    for start in range(0, 4 * PROBES, 4):
        byte, bit = divmod(int.from_bytes(digest[start : start + 4]) % (8 * size), 8)
        yield byte, 1 << bit
