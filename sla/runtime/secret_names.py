"""Finds the names that say that their value is a secret, such as `DB_PASSWORD2`, `apiKey` or "the password".

A name is judged by its words, so it may have any prefix or suffix.
"""


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A person chose it, so it can look like anything.
PASSWORD = "password"
# It is always a secret, and is sometimes chosen by a person: an API key, a client secret.
CHOSEN_KEY = "chosen key"
# A token or a secret may also be the name of one, so a value counts only if it looks like a password or is random.
TOKEN = "token"
# The word has many harmless meanings, so only a random value counts: a key, a session, a signature.
KEY = "key"
PIN = "pin"
# Several words or codes, with spaces between them.
PHRASE = "phrase"

# Words are also known by these endings, as in PGPASSWORD.
_ENDINGS = {
    **dict.fromkeys(("password", "passwords", "passwd", "passphrase", "passcode", "passwort", "kennwort"), PASSWORD),
    **dict.fromkeys(("requirepass", "masterauth", "storepass", "keypass", "sshpass", "dbpass", "rootpw"), PASSWORD),
    **dict.fromkeys(("bindpw", "dbpwd", "wachtwoord"), PASSWORD),
    **dict.fromkeys(("apikey", "secretkey", "accesskey", "privatekey", "authkey", "sharedkey"), CHOSEN_KEY),
    **dict.fromkeys(("authtoken", "apitoken", "accesstoken", "clientsecret", "appsecret"), CHOSEN_KEY),
    **dict.fromkeys(("token", "secret"), TOKEN),
    **dict.fromkeys(("sessionid", "sessid"), KEY),
}
_ENDING_WORDS = tuple(_ENDINGS)
_WORDS = {
    **dict.fromkeys(("pass", "pwd", "pw", "psk", "pword", "senha"), PASSWORD),
    **dict.fromkeys(("key", "keys", "tokens", "secrets", "auth", "authorization", "credential", "credentials"), KEY),
    **dict.fromkeys(("creds", "sig", "session", "sid", "cookie", "pat", "salt", "pepper", "appid"), KEY),
    **dict.fromkeys(("totp", "hmac"), KEY),
    "pin": PIN,
    "mnemonic": PHRASE,
}
# These are no single ASCII word, so they are taken as they stand.
_PHRASES = {
    **dict.fromkeys(
        ("mot de passe", "contraseña", "hasło", "пароль", "密码", "密碼", "パスワード", "비밀번호"), PASSWORD
    ),
    **dict.fromkeys(("密钥", "令牌", "トークン", "токен", "ключ"), KEY),
    **dict.fromkeys(("seed phrase", "seed_phrase", "recovery phrase", "recovery code", "backup code"), PHRASE),
    **dict.fromkeys(("access code", "door code", "unlock code"), PIN),
}
# Every word above contains one of these.
_STEMS = (
    *("pass", "pw", "psk", "key", "token", "secret", "auth", "cred", "sig", "sess", "sid", "cookie", "pat", "salt"),
    *("pepper", "appid", "totp", "hmac", "pin", "mnemonic", "senha", "kennwort", "wachtwoord"),
)

# After one of these, a key or a token is always a secret.
SECRET_QUALIFIERS = _set_of("""
    api access secret private account master encryption signing license licence auth bearer refresh client app shared
    admin jwt hmac webhook bot deploy subscription service consumer wifi
""")
# After one of these it is none: a cache key, a CSS token, the first pass.
HARMLESS_QUALIFIERS = _set_of("""
    public pub publishable site host gpg pgp cache partition sort primary foreign idempotency dedup
    issue object row hash lookup translation i18n map index unique shard kms page next continuation design color pad
    gpio led recv checks tests log eos bos fastcgi uwsgi grpc scgi memcached will first second single render should
    did can must all
""")
# With one of these after it, the name is about the secret and does not hold it: PASSWORD_FILE, "the token limit".
DESCRIPTORS = _set_of("""
    file filename path dir url uri endpoint host port name names id ids arn ref type kind length len size count limit
    min max ttl timeout expiry expires expiration lifetime age policy regex pattern rules field label placeholder hint
    prompt header prefix format algorithm alg method mode provider manager store backend engine version encoder hasher
    hashers hash hashing digest fingerprint checksum enabled required reset rotation strength input selector error
    message text title column var env cmd command rate page form validation validator validators authentication scope
    audience issuer alias usage budget user username email domain region vault threshold attempts changed updated
    created at
""")

_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
_MAX_NAME = 80
_SIGNS_OF_A_VALUE = frozenset('0123456789=:：>|"`!@#$%^&*')
# How far from its name a value can start.
REACH = 120


class Name:
    """A sensitive name, which is `text[start:end]`."""

    def __init__(self, start: int, end: int, kind: str) -> None:
        self.start = start
        self.end = end
        self.kind = kind


def find(text: str, lowered: str) -> list[Name]:
    """In order of position. Prose about keys and tokens is common, so a name with no sign of a value is left out."""
    found = {}
    for stem in _STEMS:
        position = lowered.find(stem)
        while position >= 0:
            start, end = _identifier_at(text, position)
            if start not in found:
                found[start] = Name(start, end, kind_of(text[start:end], _word_before(lowered, start)))
            position = lowered.find(stem, max(end, position + 1))
    for phrase, kind in _PHRASES.items():
        position = lowered.find(phrase)
        while position >= 0:
            found[position] = Name(position, position + len(phrase), kind)
            position = lowered.find(phrase, position + 1)
    return [name for _, name in sorted(found.items()) if name.kind and _may_have_value(lowered, name)]


def kind_of(name: str, word_before: str = "") -> str:
    """What kind of secret a name stands for. It is empty if the name is not sensitive."""
    words = [word_before, *words_of(name)]
    for index in range(len(words) - 1, 0, -1):
        if _kind_of_word(words[index]):
            return _kind_in_context(name, words[:index], words[index], words[index + 1 :])
    return ""


def _kind_in_context(name: str, prefixes: list[str], word: str, suffixes: list[str]) -> str:
    """`word` is the name's last sensitive word."""
    if word == "session" and suffixes == ["id"]:
        return KEY
    if _kind_of_word(word) == PASSWORD and suffixes in (["user"], ["vault"]):
        return PASSWORD
    if _describes(suffixes) or name == "proxy_pass" or prefixes[-2:] == ["public", "key"]:
        return ""
    if word in ("key", "keys", "token", "tokens", "pass", "pin") and prefixes[-1] in HARMLESS_QUALIFIERS:
        return ""
    if word in ("key", "token", "secret") and prefixes[-1] in SECRET_QUALIFIERS:
        return CHOSEN_KEY
    if word in ("token", "secret") and name.isupper() and "_" in name:
        return CHOSEN_KEY
    return _kind_of_word(word)


def _describes(suffixes: list[str]) -> bool:
    """Whether a name's last words make it one about the secret, as in PASSWORD_FILE and unlike API_KEY_TEST_ENV."""
    if not suffixes:
        return False
    if suffixes[0] in DESCRIPTORS:
        return True
    return suffixes[-1] in DESCRIPTORS and suffixes[-1] not in ("env", "user", "host")


def words_of(name: str) -> list[str]:
    """The lower-cased words of a name in any style, without its digits."""
    if name.isalpha() and name.islower():
        return [name]
    letters = []
    for index, character in enumerate(name):
        if character.isupper() and (name[index - 1 : index].islower() or name[index + 1 : index + 2].islower()):
            letters.append(" ")
        letters.append(character if character.isalpha() else " ")
    return "".join(letters).lower().split()


def _kind_of_word(word: str) -> str:
    if word in _WORDS:
        return _WORDS[word]
    if word.endswith(_ENDING_WORDS):
        return next(kind for ending, kind in _ENDINGS.items() if word.endswith(ending))
    return ""


def _identifier_at(text: str, position: int) -> tuple[int, int]:
    start = end = position
    while start > 0 and position - start < _MAX_NAME and text[start - 1] in _NAME_CHARACTERS:
        start -= 1
    while end < len(text) and end - position < _MAX_NAME and text[end] in _NAME_CHARACTERS:
        end += 1
    return start, end


def _word_before(lowered: str, start: int) -> str:
    """In prose and in dotted names, the qualifier is a word of its own: "the API key", `cache.key`."""
    if start == 0 or lowered[start - 1] not in " .":
        return ""
    words = words_of(lowered[max(start - 15, 0) : start - 1].rpartition(" ")[2])
    return words[-1] if words else ""


def _may_have_value(lowered: str, name: Name) -> bool:
    after = lowered[name.end : name.end + REACH]
    if name.kind == PHRASE or (name.kind == PASSWORD and lowered[name.start : name.end] != "pass"):
        return True
    if not _SIGNS_OF_A_VALUE.isdisjoint(lowered[max(name.start - 60, 0) : name.start] + after):
        return True
    return any(len(word) >= 16 for word in after.split())
