"""Download public files, and verify that they are the pinned versions."""

import hashlib
import logging
import shutil
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm.utils import CallbackIOWrapper

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import get_error_reason
from fairseq_syntax.runtime.progress import create_progress_bar

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 60


def _download_file(url: str, path: Path) -> None:
    with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, open(path, "wb") as stream:
        size_bytes = int(response.headers.get("Content-Length", 0))
        with create_progress_bar(
            f"downloading {path.name}", size_bytes, "bytes", unit_scale=True
        ) as progress_bar:
            shutil.copyfileobj(response, CallbackIOWrapper(progress_bar.update, stream, "write"))


@dataclass(frozen=True)
class PinnedFile:
    """A public file whose `url` is pinned to a commit or a release.

    `sha256` is None if the host generates the file on request, so that its bytes may vary.
    """

    name: str
    url: str
    sha256: str | None

    def get_location(self, mirror: str | None) -> str:
        """Return the file's location in `mirror` (a directory or a base URL), or else `url`."""
        return f"{mirror.rstrip('/')}/{self.name}" if mirror else self.url

    def create_error(self, location: str, cause: object) -> InputError:
        return InputError(
            f"can't read {location}: {cause}. Save {self.url} as {self.name} in a directory, "
            "and pass that directory as --from"
        )

    def fetch(self, location: str, download_directory: Path) -> Path:
        """Return a local path for `location`, which is a URL or a path.

        A SHA-256 mismatch raises `InputError` for a download, and logs a warning for a local file.
        """
        is_download = location.startswith(("http://", "https://", "file://"))
        path = download_directory / self.name if is_download else Path(location)
        try:
            if is_download:
                _download_file(location, path)
            with open(path, "rb") as stream:
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        except (OSError, HTTPException, ValueError) as error:
            raise self.create_error(location, get_error_reason(error)) from None
        if self.sha256 not in (None, sha256):
            mismatch_message = f"its SHA-256 is {sha256}, and the pinned version's is {self.sha256}"
            if is_download:
                raise self.create_error(location, mismatch_message)
            logger.warning(
                "results from %s may differ from the manual's: %s", location, mismatch_message
            )
        return path
