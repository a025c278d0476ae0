"""Mongolian-Chinese translation with dependency syntax, and script conversion, as a fairseq plugin.

This module imports neither PyTorch nor fairseq. fairseq's ``--user-dir`` imports ``tasks`` and
``models`` itself; a program that calls fairseq directly must import ``fairseq_syntax.tasks``.
"""

from fairseq_syntax.errors import InputError
from fairseq_syntax.runtime import hooks
lazy from fairseq_syntax.api.converter import Converter
lazy from fairseq_syntax.api.translator import Translator

__version__ = "0.3.0"
__all__ = ["Converter", "InputError", "Translator"]

# The lambda defers the import of `Translator` until the first call.
hooks.create_translator = lambda *arguments: Translator.from_search(*arguments)
