"""An in-memory store of translated files, limited by age, total size and file count."""

import secrets
import time
from typing import NamedTuple

MAX_AGE_SECONDS, MAX_TOTAL_BYTES, MAX_FILE_COUNT = 600, 2**27, 1000


class Download(NamedTuple):
    filename: str
    content: bytes
    creation_time: float


class DownloadStore:
    def __init__(self) -> None:
        self._downloads: dict[str, Download] = {}
        self._unfetched_keys: set[str] = set()

    def _evict_downloads(self) -> None:
        """Remove the expired downloads, and the oldest ones while the store exceeds its limits."""
        total_bytes = sum(len(download.content) for download in self._downloads.values())
        for key, download in list(self._downloads.items()):
            is_full = total_bytes > MAX_TOTAL_BYTES or len(self._downloads) > MAX_FILE_COUNT
            if is_full or time.monotonic() - download.creation_time > MAX_AGE_SECONDS:
                total_bytes -= len(self._downloads.pop(key).content)
                self._unfetched_keys.discard(key)

    def add(self, filename: str, content: bytes) -> str:
        """Store a file, and return its cryptographically random key."""
        key = secrets.token_urlsafe()
        self._downloads[key] = Download(filename, content, time.monotonic())
        self._unfetched_keys.add(key)
        self._evict_downloads()
        return key

    def get(self, key: str) -> Download | None:
        self._evict_downloads()
        self._unfetched_keys.discard(key)
        return self._downloads.get(key)

    def has_unfetched(self, max_age_seconds: float) -> bool:
        """Return whether a file of at most `max_age_seconds` has not been downloaded yet."""
        min_time = time.monotonic() - max_age_seconds
        return any(self._downloads[key].creation_time > min_time for key in self._unfetched_keys)
