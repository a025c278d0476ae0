"""The fairseq tasks. Importing this package registers the whole plugin with fairseq."""

from fairseq_syntax import fairseq_patches  # noqa: F401

# isort: split
from fairseq_syntax import models, training  # noqa: F401
from fairseq_syntax.tasks import conversion_wer, dependency_translation, script_conversion  # noqa: F401
