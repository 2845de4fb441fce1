"""Which encoding a file is in, judged from its first lines that are not plain ASCII."""

import re
from typing import IO

from charset_normalizer import from_bytes

LEGACY = {"cp1252": "Windows-1252", "cp1251": "Windows-1251", "gb18030": "GBK"}
_NOT_READ = ["cp932", "cp949", "cp950"]  # tried only so that a file in one is not taken for GBK
_UTF_16 = ["utf_16", "utf_16_le", "utf_16_be"]
# Western accents stand among ASCII letters, and other scripts make whole words without any.
_OTHER_SCRIPT = re.compile(rb"(?<![A-Za-z\x80-\xff])[\xa1-\xff]{2,}|[\x80-\xff]{4,}")
# What Polish, Czech, Turkish or Romanian letters become in Windows-1252: ³, ¹, ¿, ð, þ, ý.
_NOT_WESTERN = re.compile(rb"(?<=[A-Za-z])[\x9a\x9e\x9f\xb3\xb9\xba\xbf\xf0\xfd\xfe](?=[A-Za-z])")
_MARGIN = 0.15  # of charset-normalizer's measure of noise; a smaller lead is chance

_BLOCK = 1 << 16
_LONGEST_RUN = 1 << 22
_SAMPLE_LINES = 100
_ASCII = bytes(range(0x80))
_MAY_CONTINUE_A_CHARACTER = bytes(range(0x30, 0x100))


def likely_encodings(file: IO[bytes]) -> list[str]:
    """The best first. There are several if it is too close to call, and none if none fits."""
    block = file.read(_BLOCK)
    if block[:2] in (b"\xff\xfe", b"\xfe\xff") or block.count(0) > 0.6 * block.count(b"\n"):
        # Line ends have a zero byte in UTF-16, and a character ends at the pair that holds one.
        end = (block.rfind(0) | 1) + 1 if file.read(1) else None
        return [encoding for _, encoding in _ranked(block[: end or None], _UTF_16)[:1]]
    sample = _sample(block, file)
    past_ascii = len(sample.translate(None, _ASCII))
    # A few bad bytes in UTF-8 are damage, to be named by line, and no sign of another encoding.
    if len(sample) - len(sample.decode(errors="ignore").encode()) <= past_ascii / 5:
        return ["utf_8_sig"]
    is_western = sum(map(len, _OTHER_SCRIPT.findall(sample))) < past_ascii / 4
    if is_western and len(_NOT_WESTERN.findall(sample)) > past_ascii / 20:
        return []
    ranked = _ranked(sample, ["cp1252"] if is_western else [*LEGACY, *_NOT_READ])
    readable = [(noise, encoding) for noise, encoding in ranked if encoding in LEGACY]
    if not readable or readable[0][0] > ranked[0][0] + _MARGIN:
        return []
    return [encoding for noise, encoding in readable if noise <= readable[0][0] + _MARGIN]


def _ranked(sample: bytes, candidates: list[str]) -> list[tuple[float, str]]:
    matches = from_bytes(sample, cp_isolation=candidates, threshold=10)
    return sorted((it.chaos, min(it.could_be_from_charset, key=candidates.index)) for it in matches)


def _sample(block: bytes, file: IO[bytes]) -> bytes:
    lines: list[bytes] = []
    while block and len(lines) < _SAMPLE_LINES and sum(map(len, lines)) < _BLOCK:
        following = file.read(_BLOCK)
        whole = block.rstrip(_MAY_CONTINUE_A_CHARACTER) if following else block
        if len(block) - len(whole) > _LONGEST_RUN:
            break
        if not whole.isascii():
            lines += [line for line in whole.splitlines() if not line.isascii()]
        block = block[len(whole) :] + following
    return b"\n".join(lines[:_SAMPLE_LINES])
