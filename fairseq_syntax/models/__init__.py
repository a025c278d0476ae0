"""The models and their presets. Importing this package registers them with fairseq."""

from fairseq_syntax.models import lstm, presets  # noqa: F401
