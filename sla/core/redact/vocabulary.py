"""The lists of words by which values are judged."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# One of these words makes a value a placeholder.
PLACEHOLDER_WORDS = _words("""
    your yours example sample dummy fake mock test testing placeholder changeme changeit change replace replaceme here
    todo tbd redacted insert enter paste foo demo unused invalid wrong xxx stub fixme
""")
# A value that has only these words is a default, a type or a remark.
COMMON_WORDS = _words("""
    a an the my our some any no not new old real dev local development only for of in is to and or same as from see
    use super very strong secure long random generated value user username name db database api access auth client app
    jwt password passwd pass pwd pw passphrase secret secrets key keys token credentials admin root guest default
    postgres mysql redis mongo minioadmin sa true false yes on off none null nil undefined empty blank unset set
    required optional string str text varchar bytes int number bool boolean object hidden masked hashed encrypted
    include omit option options flag complete success current passwort kennwort origin bearer basic prompt ask stdin
    env vault bar baz correct incorrect expired missing valid unknown needed abc testpass testpassword testkey
    testsecret mypassword mysecret mysecretpassword mypass yourpassword newpassword
""")
# Before a random word, or at its start, one of these says that it is no secret.
NOT_SECRET = _words("""
    id ids uid uuid guid sid hash sha md digest checksum sum integrity etag nonce page next continuation
    fingerprint thumbprint public pub pubkey publickey publishable pk site sitekey ssh ecdsa cert certificate data base
    encoded decode decoded decodes atob bytes image version commit rev revision trace request req address wallet cid
    tag file folder doc sheet build verification alphabet chars pin pins peer recipient idempotency cache
    cus sub price prod pi ch evt acct cs msg toolu call chatcmpl run thread asst resp org ses sess conversation turn
""")
# Public keys look like secret ones. One of these in the same line tells them apart.
PUBLIC = _words("public pubkey publickey dkim domainkey dnskey crv kty jwk jwks spki sshfp verification")
