"""Who is signed in. It is kept on disk, so that a restart signs no control room out."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from sinterwatch.disk.atomic import fsync, write_atomically
from sinterwatch.passwords import hash_token

log = logging.getLogger(__name__)

LIFETIME_SECONDS = 14 * 3600  # a twelve-hour shift and its handovers
MAX_SESSIONS = 1000


class _Session(BaseModel):
    user: str
    login: str  # a digest of the password's hash, so that a new password ends the session
    expires: float


class _Saved(BaseModel):
    format_version: Literal[1] = 1
    sessions: dict[str, _Session] = {}  # by the cookie's hash: the file lets nobody in


class Sessions:
    def __init__(self, path: Path, logins: Mapping[str, str]) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._sessions: dict[str, _Session] = {}
        self._unsaved = False
        self._file_is_stale = False  # it could be neither written nor removed
        try:
            self._sessions = _Saved.model_validate_json(path.read_bytes()).sessions
        except FileNotFoundError:
            pass
        except OSError, ValidationError:
            log.warning(
                "cannot read the sign-in sessions: all users must sign in again",
                extra={"path": str(path)},
            )
        self.apply(logins)
        if self._file_is_stale:
            self._sessions = {}  # it may hold one that was signed out after it became read-only

    def apply(self, logins: Mapping[str, str]) -> None:
        """End the sessions of removed or changed logins, for good."""
        with self._lock:
            self._logins = {user: hash_token(entry) for user, entry in logins.items()}
            if self._sessions:
                self._keep(self._sessions)

    def user(self, cookie: str) -> str | None:
        session = self._sessions.get(hash_token(cookie))
        return session.user if session and self._is_good(session) else None

    def start(self, user: str, password_hash: str) -> str:
        """Return the session's cookie. The hash is the one that the password was checked with."""
        cookie = secrets.token_urlsafe(32)
        expires = time.time() + LIFETIME_SECONDS
        with self._lock:
            session = _Session(user=user, login=hash_token(password_hash), expires=expires)
            self._keep(self._sessions | {hash_token(cookie): session})
        return cookie

    def end(self, cookie: str) -> bool:
        """Say whether that will outlast a restart."""
        ended = hash_token(cookie)
        with self._lock:
            self._keep({key: each for key, each in self._sessions.items() if key != ended})
            return not self._file_is_stale

    def save_again(self) -> None:
        """After a failure. The disk may have been repaired."""
        if self._unsaved:
            with self._lock:
                self._keep(self._sessions)

    def _is_good(self, session: _Session) -> bool:
        return session.expires > time.time() and self._logins.get(session.user) == session.login

    def _keep(self, sessions: dict[str, _Session]) -> None:
        good = [(key, each) for key, each in sessions.items() if self._is_good(each)]
        self._sessions = dict(good[-MAX_SESSIONS:])
        try:
            write_atomically(self._path, _Saved(sessions=self._sessions).model_dump_json().encode())
        except OSError as error:
            # With a full disk, operators must still be able to sign in and acknowledge.
            if not self._unsaved:
                log.warning("cannot save the sign-in sessions", extra={"cause": str(error)})
            self._unsaved, self._file_is_stale = True, not self._discard_file()
        else:
            self._unsaved = self._file_is_stale = False

    def _discard_file(self) -> bool:
        """Better that a restart signs everyone out, than that it signs someone in again."""
        with suppress(OSError):
            self._path.unlink()
            fsync(self._path.parent)
            return True
        try:
            os.truncate(self._path, 0)  # the folder may be read-only, and the file not
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return True
