"""The key, and all that is done with it. docs/sync.md describes the format."""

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
# Part of the format, so that a remote cannot ask for a cheaper key, or for one that takes all of the memory.
SCRYPT_COST = 2**17
PADDING = 256
MAX_PLAIN_BYTES = 32_000_000
_HEADER = re.compile(rb"sla-sync 1\nsalt ([0-9a-f]{32})\ncheck [0-9a-f]{32}\n")
_NONCE = 12


class Key:
    """`header` is public. It holds the salt, and a value by which a passphrase is known to be right."""

    def __init__(self, salt: bytes, secret: bytes) -> None:
        self.salt, self.secret = salt, secret
        self.header = f"sla-sync {FORMAT}\nsalt {salt.hex()}\ncheck {self._for('check')[:16].hex()}\n".encode()
        self._cipher, self._naming = AESGCM(self._for("contents")), self._for("names")

    @classmethod
    def derive(cls, passphrase: str, salt: bytes | None = None) -> "Key":
        salt = salt or os.urandom(16)
        # Keyboards differ in how they spell an accent.
        typed = unicodedata.normalize("NFC", passphrase).encode("utf-8", "surrogateescape")
        return cls(salt, Scrypt(salt, 32, SCRYPT_COST, 8, 1).derive(typed))

    def _for(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, purpose.encode(), "sha256")

    def path_of(self, name: str) -> str:
        """Two levels of folders keep small the listings that a push has to send."""
        digits = hmac.digest(self._naming, name.encode("utf-8", "surrogatepass"), "sha256").hex()
        return f"data/{digits[0]}/{digits[1]}/{digits[2:32]}"

    def encrypt(self, path: str, plain: bytes) -> bytes:
        packed, nonce = zlib.compress(plain), os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, packed + bytes(-len(packed) % PADDING), path.encode())

    def decrypt(self, path: str, blob: bytes) -> bytes | None:
        """None unless this key encrypted exactly these bytes for this path."""
        try:
            packed = self._cipher.decrypt(blob[:_NONCE], blob[_NONCE:], path.encode())
            return zlib.decompressobj().decompress(packed, MAX_PLAIN_BYTES)
        except (InvalidTag, ValueError, zlib.error):
            return None


def salt_in(header: bytes) -> bytes | None:
    version = re.match(rb"sla-sync (\d{1,4})\n", header)
    if version and int(version[1]) > FORMAT:
        raise SlaError(
            f"The sync remote has format {int(version[1])}, and this sla reads format {FORMAT}. Upgrade sla."
        )
    found = _HEADER.fullmatch(header)
    return bytes.fromhex(found[1].decode()) if found else None
