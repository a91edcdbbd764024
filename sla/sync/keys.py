"""Finds the key for a sync remote: the one saved on this machine, or one derived from the user's passphrase."""

from collections.abc import Callable

from sla.core.errors import SlaError
from sla.runtime.paths import Profile
from sla.sync import settings
from sla.sync.crypto import Key

HOW_TO_GIVE_PASSPHRASE = "Run `sla sync` at a terminal, or with SLA_PASSPHRASE set."

# Asks the user for the passphrase, or to choose a new one if the argument is true. Returns None if it cannot ask.
PassphrasePrompt = Callable[[bool], str | None]


class Keys:
    """The keys that one sync uses. The user is asked for the passphrase at most once."""

    def __init__(self, profile: Profile, prompt: PassphrasePrompt) -> None:
        self._profile = profile
        self._prompt = prompt
        self._passphrase = ""
        self.settings = settings.current(profile)
        # The keys that were saved at some time during this sync, with the newest first.
        self.known: list[Key] = []
        if self.settings:
            secret = settings.read_secret(profile, self.settings)
            if secret:
                self.known.append(Key(bytes.fromhex(self.settings.salt), secret))

    @property
    def saved(self) -> Key | None:
        return self.known[0] if self.known else None

    def save(self, key: Key, remote: str, *, may_use_keychain: bool) -> None:
        if key is not self.saved:
            self.settings = settings.save(
                self._profile, remote, key.salt, key.secret, may_use_keychain=may_use_keychain
            )
            self.known.insert(0, key)

    def create(self) -> Key:
        return Key.derive(self._ask(is_new=True))

    def derive(self, header: bytes, salt: bytes, reason: str = "") -> Key:
        """Derives the key of a remote with this header. `reason` tells the user why the saved key is not enough."""
        key = Key.derive(self._ask(is_new=False, reason=reason), salt)
        if key.header == header:
            return key
        message = "That is the wrong passphrase for this remote. Try again."
        if reason:
            advice = "If nobody changed it, the remote was tampered with: run `sla sync repair --force`."
            message = f"{reason} {message} {advice}"
        raise SlaError(message)

    def _ask(self, *, is_new: bool, reason: str = "") -> str:
        if not self._passphrase:
            self._passphrase = self._prompt(is_new) or ""
        if self._passphrase:
            return self._passphrase
        if reason:
            raise SlaError(f"{reason} {HOW_TO_GIVE_PASSPHRASE}")
        raise SlaError("Sync needs a passphrase. Run this at a terminal, or set SLA_PASSPHRASE.")
