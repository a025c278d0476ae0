"""The public API for a user's ``--user-dir`` plugin. Importing it registers this whole plugin."""

from fairseq_syntax import tasks  # noqa: F401

# isort: split
from fairseq_syntax.models.presets import register_preset
from fairseq_syntax.models.transformer import SyntaxTransformer
from fairseq_syntax.modules.attention import CrossAttention, SelfAttention
from fairseq_syntax.modules.m_unit import MUnit
from fairseq_syntax.modules.mmhdpa import MMHDPA
from fairseq_syntax.modules.syntax_matrices import register_syntax_links

__all__ = [
    "MMHDPA",
    "CrossAttention",
    "MUnit",
    "SelfAttention",
    "SyntaxTransformer",
    "register_preset",
    "register_syntax_links",
]
