"""Encryption of stored text, and the key that is kept apart from the database."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from core.errors import ChinwagError

FORMAT = b"\x01"  # then the nonce, then AES-256-GCM's output
NONCE_BYTES = 12


class Cipher:
    def __init__(self, key: str) -> None:
        secret = key.strip().encode()
        self._aes = AESGCM(hmac.digest(secret, b"chinwag text", "sha256"))
        self._digest_key = hmac.digest(secret, b"chinwag digest", "sha256")

    @property
    def fingerprint(self) -> str:
        return self.digest("fingerprint")

    def encrypt(self, text: str) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return FORMAT + nonce + self._aes.encrypt(nonce, text.encode(errors="replace"), None)

    def decrypt(self, sealed: bytes) -> str:
        nonce, body = sealed[1 : 1 + NONCE_BYTES], sealed[1 + NONCE_BYTES :]
        try:
            return self._aes.decrypt(nonce, body, None).decode()
        except (InvalidTag, ValueError):
            raise ChinwagError("A stored text is damaged. Restore a backup.") from None

    def digest(self, *parts: str) -> str:
        """A keyed hash, to find a row by its text without storing the text in the clear."""
        message = "\0".join(parts).encode(errors="replace")
        return hmac.digest(self._digest_key, message, "sha256")[:16].hex()


def load_cipher(key: str | None, key_file: Path, fingerprint: str | None) -> Cipher:
    """`fingerprint` is that of the key the database was written with, or None if it is new."""
    origin = "CHINWAG_KEY" if key else key_file
    try:
        if not key and fingerprint is None and not key_file.exists():
            _make_key_file(key_file)
        key = key or key_file.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        raise ChinwagError(
            f"The log is encrypted, and its key is missing. Put the key back at {key_file} or set "
            "CHINWAG_KEY to it. To start afresh, point CHINWAG_HOME at an empty folder."
        ) from None
    except OSError as error:
        raise ChinwagError(
            f"Can't use the key file {key_file}: {error.strerror}. Mend that, or set CHINWAG_KEY."
        ) from None
    if not key.strip():
        raise ChinwagError(f"The key in {origin} is blank. Put the key back.")
    cipher = Cipher(key)
    if fingerprint not in (None, cipher.fingerprint):
        raise ChinwagError(
            f"The key in {origin} is not the one that this log was encrypted with. Put the "
            "right key back. To start afresh, point CHINWAG_HOME at an empty folder."
        )
    return cipher


def _make_key_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent)  # readable by its owner only
    try:
        with os.fdopen(handle, "w") as file:
            file.write(secrets.token_urlsafe(32) + "\n")
            file.flush()
            os.fsync(handle)
        with suppress(FileExistsError):  # another process got there first, and its key stands
            os.link(draft, path)
    finally:
        Path(draft).unlink()
