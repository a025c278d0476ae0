"""A writer of `--user-dir` packages."""

import re

from tests.helpers.commands import ROOT


def write_user_plugin(directory, source_code=None):
    """Write a package with `source_code`, by default the first example of docs/extending.md."""
    page_text = (ROOT / "docs/extending.md").read_text("utf-8")
    source_code = source_code or re.search(r"(?s)```python\n(.*?)```", page_text)[1]
    directory.mkdir()
    (directory / "__init__.py").write_text(source_code)
    return directory
