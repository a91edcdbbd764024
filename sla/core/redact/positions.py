"""The places where a URL, a header, a command or a statement takes a secret, with no name beside it."""

from sla.core.redact.names import CHOSEN_KEY, PASSWORD
from sla.core.redact.secret import Secret

# One word of a shell command, with its quotes if it has any.
_WORD = r"""(?P<value>"[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"'`-][^\s"'`]{0,200})"""
_QUOTED = r"""(?P<value>"[^"\n]{1,200}"|'[^'\n]{1,200}')"""
# The rest of one command, which may go on after a backslash.
_ARGUMENTS = r"(?:\\\n|(?!&&| \| )[^\n`]){0,300}?"
_LOGS_IN = "docker|podman|nerdctl|skopeo|oras|registry|az|oc|cf"
_USER = r"[\w.@\\+-]{1,60}"
# Prose has many pairs of words, such as "admin / editor", so only what looks like a password counts there.
_IN_PROSE = r"[`\"']?(?P<prose>[^\s`\"'/][^\s`\"']{3,100})"


def _option(programs: str, option: str) -> str:
    return rf"\b(?:{programs})(?= ){_ARGUMENTS}\s(?:{option}){_WORD}"


# A pattern runs only if one of its hints is in the lower-cased text.
_PASSWORDS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("://",), r"://[^\s:/]{0,200}:(?!\d+[/?#])(?P<value>(?:(?!://)[^\s\"'`]){1,200})@(?=[\w\[$<{])"),
    (("@tcp(", "@unix("), r"\w:(?P<value>[^\s:]{1,100})@(?:tcp|unix)\("),
    (("sqlplus", "jdbc:oracle", "expdp", "impdp"), r"(?:sqlplus|thin|[ei][xm]pdp)[ :]\w{1,40}/(?P<value>\S{1,100})@"),
    (
        ("pgpass", ":543", ":6432:", ":*:"),
        r"[\w*]:(?:\d{4,5}|\*):[A-Za-z_*][\w-]{0,60}:[A-Za-z_*][\w-]{0,60}:(?P<value>\S{1,200})",
    ),
    (
        ("curl ", "http -a", "https -a"),
        rf"\b(?:curl{_ARGUMENTS}\s(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)|https? -a)[ =]?"
        r"""["']?[^\s:]{1,100}:(?P<value>[^\s"'`]{1,200})""",
    ),
    ((" -p",), _option(r"mysql\w{0,12}|mariadb[\w-]{0,12}|7za?|unrar|rar", "-p")),
    ((" -p",), r"\bsshpass -p ?" + _WORD),
    ((" -p",), _option(rf"mongo[a-z]{{0,7}}|cqlsh|cypher-shell|(?:{_LOGS_IN}) login", "-p +")),
    ((" -p",), _option(r"sqlcmd|bcp|isql|mosquitto_[ps]ub|ipmitool|zip|unzip", "-P +")),
    (("redis-cli", "valkey-cli"), _option("redis-cli|valkey-cli", "(?:-a|AUTH|auth) +")),
    (("auth ",), rf"(?m)(?:^|> )AUTH (?:\w{{1,40}} )?{_WORD}$"),
    (("ldap",), _option(r"ldap[a-z]{3,8}", "-w +")),
    (("ssh-keygen",), _option("ssh-keygen", "-[NP] +")),
    (("openssl",), _option("openssl", "-k +")),
    (("snmp",), _option(r"snmp[a-z]{3,8}", "-[cAX] +")),
    (("snmp-server",), r"snmp-server community " + _WORD),
    (("add-generic-password",), _option("add-generic-password", "-w +")),
    (("smbclient", "rpcclient"), _option("smbclient|rpcclient", rf"-U ?[\"']?{_USER}%")),
    (("lftp",), _option("lftp", rf"-u {_USER},")),
    (("freerdp",), _option("xfreerdp", "/p:")),
    (("net use",), _option("net use", rf"/user:{_USER} (?!/)")),
    (("htpasswd",), r"\bhtpasswd (?:-\w{1,5} ){0,3}-\w{0,4}b\w{0,4} (?:-\w{1,5} ){0,3}(?:\S{1,200} ){1,2}" + _WORD),
    (("rabbitmqctl",), rf"\brabbitmqctl (?:add_user|change_password) {_USER} {_WORD}"),
    (("net user",), rf"\bnet user {_USER} {_WORD} /"),
    (("wpa_passphrase",), r"""\bwpa_passphrase (?:"[^"\n]{1,60}"|\S{1,60}) """ + _WORD),
    (("mc alias set",), r"\bmc alias set (?:\S{1,200} ){3}" + _WORD),
    (("chpasswd",), r"""\becho ["']?\w{1,40}:(?P<value>[^\s"']{1,200})["']? *\| *(?:sudo )?chpasswd"""),
    (
        ("stdin", "sudo -s", "--with-token", "secret ", "kinit"),
        rf"\b(?:echo|printf) (?:-n )?{_WORD} ?\| ?"
        rf"(?:sudo -S|kinit|{_ARGUMENTS}(?:--password-stdin|passwd --stdin|--with-token|secret (?:create|set|put)))",
    ),
    (("securestring",), r"(?i)ConvertTo-SecureString (?:-String )?" + _QUOTED),
    (("identified ",), r"(?i:\bidentified (?:with \w{1,40} )?by (?:password )?)" + _QUOTED),
    (("identified by",), r"\bIDENTIFIED BY (?!PASSWORD|RANDOM)(?P<value>\w[\w$#!@]{0,100})"),
    (
        ("auth(", "auth=(", "auth = (", "login(", "credential(", "credentials(", "authenticate("),
        r"""(?i)(?:auth(?: ?= ?)?|login|credentials?|authenticate)\((?:"[^"\n]{1,80}"|'[^'\n]{1,80}'|\w{1,40}), ?"""
        + _QUOTED,
    ),
    (
        ("connect(", "connection(", "new pdo(", "new sequelize("),
        r"(?:[cC]onnect(?:ion)?|PDO|Sequelize)\((?:[^,\n]{1,200}, ?){2}" + _QUOTED.replace("value", "prose"),
    ),
    (
        ("admin /", "admin/", "admin:", "root /", "root/", "root:"),
        r"(?i)(?<![\w/.:-])(?<!chown )(?<!-R )(?:\w{0,20}admin|root)`?(?: / |[/:](?![^\s`]{0,100}/))" + _IN_PROSE,
    ),
    (
        ("login", "log in", "logged in", "logging in", "sign in", "signin", "creds", "credentials", "account", "user"),
        r"(?i)\b(?:log(?:ged|ging|s)? ?(?:in|on)(?:to|s)?|sign ?in|creds|credentials|account|user(?:name)?)\b"
        rf"(?:[^\n]{{0,60}}?(?:[:(]| as| with| is| are| use))?[ `(]{{1,2}}(?!feature/|fix/)"
        rf"{_USER}`?(?: / |[/:](?![^\s`]{{0,100}}/)){_IN_PROSE}",
    ),
    (("auth", "cred"), rf"""(?i)(?:auth|creds|credentials?)["']? ?[=:] ?["']?{_USER}[/:]{_IN_PROSE}"""),
    (
        ("creds", "credentials", "login", "log in", "sign in"),
        rf"(?i)\b(?:creds|credentials|log ?in|sign in)\b[^\n]{{0,80}}? (?=[^\s/!#$%^&*]{{1,40}}[!#$%^&*]){_IN_PROSE}",
    ),
    (("creds", "credentials"), rf"(?i)\bcred(?:ential)?s\b[^\n]{{0,60}}?(?: are|:) {_USER}(?: and|,) {_IN_PROSE}"),
    (
        ("log in", "login", "sign in", "ssh"),
        rf"(?i)\b(?:log ?in|sign in|ssh)\b[^\n]{{0,60}}? (?:as {_USER} (?:with|using)|with {_USER} and) {_IN_PROSE}",
    ),
)
_TOKENS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("://",), r"://(?P<prose>[A-Za-z0-9]{24,200})(?::|:x-oauth-basic)?@"),
    (("curl ",), rf"""\bcurl{_ARGUMENTS}\s(?:-u|--user) ["']?(?P<prose>[\w-]{{16,200}}):(?![^\s"'])"""),
    (("signature=",), r"(?i)[?&](?:x-amz-|x-goog-)?signature=(?P<prose>[\w%+/=-]{20,})"),
    (("bearer ",), r"(?i)\bbearer +(?P<prose>[\w.~+/|-]{11,}[\w+/-]=*)"),
    (
        ("authorization",),
        r"""(?i)\bauthorization(?:["'\]]{0,2} ?[:=]>?|["'],) ?["']?[a-z]{3,12} +(?P<value>[\w.~+/-]{11,}[\w+/-]=*)""",
    ),
    (
        ("jwt.", "createhmac("),
        r"(?:jwt\.(?:sign|verify|encode|decode)|createHmac)\((?:\{[^}\n]{0,200}\}|[^,\n]{1,100}), ?" + _QUOTED,
    ),
    (("client(",), r"""Client\((?:[^,\n()]{1,60}, ?)?(?P<prose>"[\w-]{24,200}"|'[\w-]{24,200}')"""),
    (("vault ",), r"\bvault (?:login|operator unseal) (?P<prose>[\w.+/=]{16,})"),
)
# The hints for a pair of words are common in prose, so the text must also have a long word with one of these.
_SIGNS_OF_A_PASSWORD = frozenset("0123456789!@#$%&*")


def find(text: str, lowered: str) -> list[Secret]:
    found = []
    for kind, locations in ((PASSWORD, _PASSWORDS), (CHOSEN_KEY, _TOKENS)):
        for hints, pattern in locations:
            if any(hint in lowered for hint in hints) and _could_match(pattern, lowered):
                found += _matches(pattern, text, kind)
    return found


def _could_match(pattern: str, lowered: str) -> bool:
    if not pattern.endswith(_IN_PROSE):
        return True
    for word in lowered.split():
        word = word.rstrip(".,!?")
        if len(word) > 6 and word.strip("0123456789.,-") and not _SIGNS_OF_A_PASSWORD.isdisjoint(word):
            return True
    return False


def _matches(pattern: str, text: str, kind: str) -> list[Secret]:
    import re

    from sla.core.redact import values

    found = []
    for match in re.finditer(pattern, text, re.ASCII):
        start, end = match.span(match.lastgroup or 0)
        if text[start] in "\"'":
            start, end = start + 1, end - 1
        elif end == match.end():
            end = start + len(values.trimmed(text[start:end]))
        setting = values.LITERAL if match.lastgroup == "value" else values.NEARBY
        if secret := values.judge(text, start, end, kind, setting):
            found.append(secret)
    return found
