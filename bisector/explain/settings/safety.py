"""Which variables found in a wheel may be set. Refusing a harmless one costs little, so this errs that way."""

import re

PLACES = "PATH DIR FOLDER FILE HOME ROOT PREFIX LOCATION OUTPUT LIBRARY PLUGIN MODULE PRELOAD WORKSPACE DESTINATION"
ADDRESSES = "URL ADDR HOST PROXY ENDPOINT SERVER SOCKET REMOTE DOMAIN MIRROR REGISTRY BUCKET WEBHOOK NETWORK LISTEN"
COMMANDS = "COMMAND CMD SHELL SCRIPT PROGRAM EXECUTABLE COMPILER EDITOR PAGER BROWSER HOOK BREAKPOINT DEBUGGER"
CREDENTIALS = "TOKEN SECRET PASSW PASSPHRASE CREDENTIAL AUTH LOGIN COOKIE APIKEY ACCOUNT LICENSE"
SECURITY = (
    "SECUR SAFE TRUST VERIF CERT SANDBOX PICKLE WEIGHTS_ONLY SIGNATURE CHECKSUM INTEGRITY CRYPT SANITI ESCAP "
    "PERMISS PRIVILEG DANGER BOMB CSRF AUDIT ENTITIES INJECT PROTECT RESTRICT ISOLAT HARDEN"
)
SIDE_EFFECTS = "DUMP DELETE REMOVE OVERWRITE UPLOAD DOWNLOAD INSTALL TELEMETRY PLATFORM DEVICE"
"""These write, fetch or send something, or choose another device."""
ANYWHERE_IN_A_NAME = re.compile(
    "|".join(f"{PLACES} {ADDRESSES} {COMMANDS} {CREDENTIALS} {SECURITY} {SIDE_EFFECTS}".split())
)
WHOLE_WORDS = {
    *("URI", "IP", "PORT", "BIND", "DSN", "DB", "HTTP", "HTTPS", "SSH"),
    *("CWD", "DEST", "LIB", "LIBS", "TMP", "TEMP", "CONFIG", "RC"),
    *("BIN", "EXE", "EXEC", "EVAL", "CC", "CXX", "LD", "PYTHON"),
    *("KEY", "KEYS", "PASS", "PW", "PWD", "USER", "USERNAME", "CRED", "CREDS", "JWT", "PAT", "OTP", "MFA", "2FA"),
    *("GPG", "PGP", "CA", "SSL", "TLS", "SIG", "SIGN", "SIGNED", "UNSIGNED", "HASH", "HASHES", "FIPS"),
    *("ACL", "SUDO", "ADMIN", "XXE", "DTD", "CORS", "XSS"),
}
"""Too short to look for inside other words."""
HARMLESS_WORDS = re.compile(r"(FAST|SLOW|CODE|HOT)_?PATH|DIRECT(?!OR)|PROFILE|THREAD_?SAFE|TOKENIZ")
"""They hold one of the words above, and mean something else."""
PLAIN_VALUE = re.compile(r"[\w-]{1,24}")
"""No path, address or command line can be spelt with these."""


def may_be_tried(name: str, value: str) -> bool:
    words = HARMLESS_WORDS.sub("_", name.upper())
    is_risky = ANYWHERE_IN_A_NAME.search(words) or not WHOLE_WORDS.isdisjoint(re.split(r"[\W_]+", words))
    return not is_risky and bool(PLAIN_VALUE.fullmatch(value))
