"""The browsers that are signed in.

A session holds only while its file exists, so one that has ended stays ended, also after a restart. The
file's name follows from the cookie and the token. It gives neither away, and a new token ends all sessions.
"""

import hmac
import secrets
import time
from pathlib import Path

LIFE_SECONDS = 30 * 86_400
MOST_SESSIONS = 1000


class Sessions:
    """Those of one token."""

    def __init__(self, folder: Path, token: str, cookie_prefix: str = "") -> None:
        self._cookie_prefix = cookie_prefix
        self._folder = folder
        self._token = token

    def start(self) -> str:
        """Returns the cookie. The oldest sessions make room."""
        self._folder.mkdir(parents=True, exist_ok=True)
        newest_first = sorted(self._folder.iterdir(), key=_started_at, reverse=True)
        for file in newest_first[MOST_SESSIONS - 1 :]:
            file.unlink(missing_ok=True)
        cookie = self._cookie_prefix + secrets.token_urlsafe(32)
        self._file(cookie).touch()
        return cookie

    def holds(self, cookie: str) -> bool:
        return time.time() < _started_at(self._file(cookie)) + LIFE_SECONDS

    def end(self, cookie: str) -> None:
        self._file(cookie).unlink(missing_ok=True)

    def _file(self, cookie: str) -> Path:
        return self._folder / hmac.new(self._token.encode(), cookie.encode(), "sha256").hexdigest()


def _started_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return 0
