"""Train steps, validation, and the optimizer and schedulers that importing registers in fairseq."""

from fairseq_syntax.training import adamw, linear_decay, plateau  # noqa: F401
