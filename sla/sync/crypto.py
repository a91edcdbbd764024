"""Derives the sync key from a passphrase, and encrypts files and their names. docs/sync.md describes the format."""

import hmac
import os
import re
import unicodedata
import zlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from sla.core.errors import SlaError

FORMAT = 1
# The cost is fixed by the format, so that a remote cannot ask for a weak key, or for one that exhausts memory.
SCRYPT_COST = 2**17
PADDING = 256
MAX_PLAIN_BYTES = 32_000_000
_HEADER = re.compile(rb"sla-sync 1\nsalt ([0-9a-f]{32})\ncheck [0-9a-f]{32}\n")
_NONCE_BYTES = 12


class Key:
    """The key of one remote. Its `header` is public: the salt, and a value that shows whether a passphrase is right."""

    def __init__(self, salt: bytes, secret: bytes) -> None:
        self.salt = salt
        self.secret = secret
        self.header = f"sla-sync {FORMAT}\nsalt {salt.hex()}\ncheck {self._subkey('check')[:16].hex()}\n".encode()
        self._cipher = AESGCM(self._subkey("contents"))
        self._name_key = self._subkey("names")

    @classmethod
    def derive(cls, passphrase: str, salt: bytes | None = None) -> "Key":
        salt = salt or os.urandom(16)
        # Systems differ in how they encode an accented letter.
        typed = unicodedata.normalize("NFC", passphrase).encode("utf-8", "surrogateescape")
        return cls(salt, Scrypt(salt, length=32, n=SCRYPT_COST, r=8, p=1).derive(typed))

    def _subkey(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, purpose.encode(), "sha256")

    def path_of(self, name: str) -> str:
        """The path of a record's file. Two levels of folders keep the git trees that each push sends small."""
        digits = hmac.digest(self._name_key, name.encode("utf-8", "surrogatepass"), "sha256").hex()
        return f"data/{digits[0]}/{digits[1]}/{digits[2:32]}"

    def encrypt(self, path: str, plain: bytes) -> bytes:
        compressed = zlib.compress(plain)
        padding = bytes(-len(compressed) % PADDING)
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, compressed + padding, path.encode())

    def decrypt(self, path: str, blob: bytes) -> bytes | None:
        """Returns None unless this key encrypted exactly these bytes for this path."""
        try:
            compressed = self._cipher.decrypt(blob[:_NONCE_BYTES], blob[_NONCE_BYTES:], path.encode())
            return zlib.decompressobj().decompress(compressed, MAX_PLAIN_BYTES)
        except (InvalidTag, ValueError, zlib.error):
            return None


def salt_in(header: bytes) -> bytes | None:
    """The salt in a remote's header, or None if it is not a valid header."""
    version = re.match(rb"sla-sync (\d{1,4})\n", header)
    if version and int(version[1]) > FORMAT:
        raise SlaError(
            f"The sync remote has format {int(version[1])}, and this sla reads format {FORMAT}. Upgrade sla."
        )
    found = _HEADER.fullmatch(header)
    return bytes.fromhex(found[1].decode()) if found else None
