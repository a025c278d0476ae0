"""fairseq's ``reduce_lr_on_plateau``, extended to save `num_bad_epochs` in checkpoints."""

from typing import Any

from fairseq.optim.lr_scheduler import LR_SCHEDULER_REGISTRY
from fairseq.optim.lr_scheduler.reduce_lr_on_plateau import ReduceLROnPlateauLRSchedule


class ResumablePlateauScheduler(ReduceLROnPlateauLRSchedule):
    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "num_bad_epochs": self.lr_scheduler.num_bad_epochs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self.lr_scheduler.num_bad_epochs = state_dict.get("num_bad_epochs", 0)


LR_SCHEDULER_REGISTRY["reduce_lr_on_plateau"] = ResumablePlateauScheduler
