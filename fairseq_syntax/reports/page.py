"""Rendering of the templates in pages/, with their scripts, styles and font inlined."""

import base64
import shutil
import subprocess
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairseq_syntax.io.writing import atomic_write

GENERATOR_TAG = '<meta name="generator" content="fairseq-syntax">'
"""The tag near the start of every page that identifies it as output of this package."""


def find_mongolian_font() -> Path | None:
    """Return the path of Noto Sans Mongolian, if fontconfig lists it.

    The license of this font allows embedding.
    """
    if not shutil.which("fc-list"):
        return None
    process = subprocess.run(
        ["fc-list", "--format=%{file}\n", "Noto Sans Mongolian"], capture_output=True, text=True
    )
    return next(map(Path, sorted(process.stdout.splitlines())), None)


def render_page(page_name: str, title: str, page_data: Any, font_path: Path | None) -> str:
    """Render the template `page_name`.html, with `page_data` embedded as JSON for its script."""
    environment = Environment(
        loader=PackageLoader(__package__, "pages"), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(f"{page_name}.html").render(
        generator_tag=GENERATOR_TAG,
        page_name=page_name,
        title=title,
        page_data=page_data,
        font_base64=base64.b64encode(font_path.read_bytes()).decode() if font_path else None,
    )


def write_page(
    path: Path, page_name: str, title: str, page_data: Any, font_path: Path | None = None
) -> None:
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(
            render_page(page_name, title, page_data, font_path), "utf-8", "replace"
        )
