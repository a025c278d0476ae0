"""A learning rate schedule that decays linearly to zero at ``--max-epoch`` or ``--max-update``."""

import math
from dataclasses import dataclass, field
from typing import Any, List  # noqa: UP035  (fairseq reads the annotation's name)

from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II

from fairseq_syntax.errors import InputError


@dataclass
class LinearDecayConfig(FairseqDataclass):
    warmup_updates: int = field(
        default=400, metadata={"help": "number of updates of linear learning rate warm-up"}
    )
    lr: List[float] = II("optimization.lr")  # noqa: UP006
    max_epoch: int = II("optimization.max_epoch")
    max_update: int = II("optimization.max_update")


@register_lr_scheduler("linear_decay", dataclass=LinearDecayConfig)
class LinearDecay(FairseqLRScheduler):
    """The schedule lr * min(1, (update + 1) / warmup_updates) * (1 - update / total_updates).

    With ``--max-epoch``, `total_updates` is known only after the first epoch.
    """

    def __init__(self, cfg: LinearDecayConfig, optimizer: FairseqOptimizer) -> None:
        super().__init__(cfg, optimizer)
        if not (cfg.max_epoch or cfg.max_update):
            raise InputError("--lr-scheduler linear_decay needs --max-epoch or --max-update")
        self.updates_per_epoch = 0
        self.step_update(0)

    def state_dict(self) -> dict[str, Any]:
        return {"epoch_updates": self.updates_per_epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.updates_per_epoch = state_dict.get("epoch_updates", 0)

    def step_begin_epoch(self, epoch: int) -> None:
        if epoch > 1 and not self.updates_per_epoch:
            self.updates_per_epoch = self.update_count // (epoch - 1)

    def step_update(self, num_updates: int) -> float:
        self.update_count = num_updates
        total_updates = min(
            self.cfg.max_epoch * self.updates_per_epoch or math.inf, self.cfg.max_update or math.inf
        )
        warmup_factor = min(1.0, (num_updates + 1) / max(1, self.cfg.warmup_updates))
        learning_rate = self.cfg.lr[0] * warmup_factor * max(0.0, 1 - num_updates / total_updates)
        self.optimizer.set_lr(learning_rate)
        return learning_rate
