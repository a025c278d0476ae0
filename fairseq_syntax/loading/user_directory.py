"""Import of a user's fairseq plugin. Its path comes from the user, never from a checkpoint."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path

lazy from fairseq import utils

from fairseq_syntax.errors import InputError


def import_user_directory(directory: Path) -> None:
    """Register this plugin, then import `directory` as fairseq's ``--user-dir`` does."""
    if not directory.is_dir():
        raise InputError(f"--user-dir {directory} is not a directory")
    import_module("fairseq_syntax.tasks")
    try:
        utils.import_user_module(Namespace(user_dir=str(directory)))
    except ImportError as error:
        if error.name not in (None, directory.resolve().name.partition(".")[0]):
            raise  # An import inside the user's code failed, so keep the traceback.
        raise InputError(f"cannot import --user-dir {directory} as a package: {error}") from None
