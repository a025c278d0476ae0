"""Callbacks that the package root installs, so that lower packages need no upward import."""

from collections.abc import Callable
from typing import Any

create_translator: Callable[..., Any]
"""Build a `Translator` from a loaded beam search, for `translate` in fairseq's hub interface."""
