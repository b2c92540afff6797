"""Hashes of passwords and tokens, as the config file has them."""

import hashlib
import hmac
import re
import secrets

# One of OWASP's equivalent scrypt settings: the one that takes 16 MB, which the daemon can spare.
_SCRYPT = "scrypt:16384:8:5"


def hash_password(password: str, salt: str | None = None) -> str:
    salt = salt or secrets.token_hex(16)
    key = hashlib.scrypt(password.encode(), salt=bytes.fromhex(salt), n=16384, r=8, p=5, dklen=32)
    return f"{_SCRYPT}:{salt}:{key.hex()}"


def password_matches(password: str, stored: str) -> bool:
    return hmac.compare_digest(hash_password(password, salt=stored.split(":")[-2]), stored)


def hash_token(token: str) -> str:
    """A token is random and long, so a quick hash is enough."""
    return f"sha256:{hashlib.sha256(token.encode()).hexdigest()}"


def require_password_hash(text: str) -> str:
    if not re.fullmatch(_SCRYPT + ":[0-9a-f]{32}:[0-9a-f]{64}", text):
        raise ValueError("this is not a password hash: make one with `sinterwatch login NAME`")
    return text


def require_token_hash(text: str) -> str:
    if not re.fullmatch("sha256:[0-9a-f]{64}", text):
        raise ValueError("this is not a token hash: make one with `sinterwatch login --token`")
    return text
