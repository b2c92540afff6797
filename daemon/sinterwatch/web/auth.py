"""Who may look and who may act, and from where."""

import hmac
import ipaddress
import logging
import re
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request

from sinterwatch.passwords import hash_token, password_matches
from sinterwatch.settings import is_loopback
from sinterwatch.web.sessions import Sessions
from sinterwatch.web.settings import WebSettings

log = logging.getLogger(__name__)

MAX_FAILURES_PER_MINUTE = 5
PROXY_HEADERS = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"}


@dataclass(frozen=True)
class Principal:
    name: str
    may_act: bool


LOCAL = Principal("local", may_act=True)  # anyone on this machine, while there are no logins
VIEWER = Principal("read-only", may_act=False)


class Auth:
    def __init__(self, settings: WebSettings, sessions: Sessions) -> None:
        self._settings = settings
        names = (*settings.hosts, settings.listen.host, socket.gethostname(), "localhost")
        self._names = {name.lower() for name in names}
        self.sessions = sessions
        # Browsers share cookies among a machine's ports, and two daemons may share a machine.
        self.session_cookie = f"sinterwatch-{settings.listen.port}"
        self.token_cookie = f"{self.session_cookie}-token"
        self._failures: deque[tuple[float, str]] = deque(maxlen=1000)
        self._hashing = threading.Lock()

    def check_host(self, request: Request) -> None:
        """A stranger's name that is made to point here would give its pages our origin."""
        host = re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]").lower()
        if not self._settings.logins:
            if not is_loopback(host) or PROXY_HEADERS & set(request.headers):
                raise HTTPException(421, "Access from other machines needs web.logins.")
        elif not (host in self._names or _is_address(host)):
            raise HTTPException(421, f"The host name {host} is not allowed: add it to web.hosts.")

    def check_origin(self, request: Request) -> None:
        """Browsers say which site's page sent a form. Only our own may."""
        origin = request.headers.get("origin", "")
        if origin != f"{request.url.scheme}://{request.headers.get('host')}":
            log.warning("request from another site refused", extra={"origin": origin[:200]})
            raise HTTPException(403, "This request did not come from the web interface.")

    def authenticate(self, request: Request) -> Principal | None:
        if not self._settings.logins:
            return LOCAL
        if user := self.sessions.user(request.cookies.get(self.session_cookie, "")):
            return Principal(user, may_act=True)
        offered = (
            re.sub(r"(?i)^bearer +", "", request.headers.get("authorization", "")),
            request.query_params.get("token", ""),
            request.cookies.get(self.token_cookie, ""),
        )
        return VIEWER if any(map(self.is_token, offered)) else None

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(hash_token(text), self._settings.token or "")

    def sign_in(self, user: str, password: str, address: str) -> str:
        """Return the cookie of a new session."""
        logins = self._settings.logins
        with self._hashing:  # one at a time, since each takes memory and a core
            recent = [who for when, who in self._failures if when > time.monotonic() - 60]
            if recent.count(address) >= MAX_FAILURES_PER_MINUTE:
                raise HTTPException(429, "Too many wrong passwords. Wait a minute.")
            # An unknown name takes as long as a known one.
            stored = logins.get(user) or next(iter(logins.values()), "")
            if stored and password_matches(password, stored) and user in logins:
                return self.sessions.start(user, stored)
            self._failures.append((time.monotonic(), address))
        # People type passwords into the name's box, so only known names are logged.
        known = user if user in logins else "unknown"
        log.warning("sign-in refused", extra={"user": known, "address": address})
        raise HTTPException(401, "The name or the password is wrong.")


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
