"""fairseq's three cross-entropy criteria, computed on packed tokens with an analytic gradient."""

from typing import Any, NamedTuple, Self

import torch
from fairseq.criterions.cross_entropy import CrossEntropyCriterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.criterions.label_smoothed_cross_entropy_with_rdrop import (
    RdropLabelSmoothedCrossEntropyCriterion,
)
from torch import Tensor

_SMOOTHED_CRITERIA = LabelSmoothedCrossEntropyCriterion, RdropLabelSmoothedCrossEntropyCriterion


class LossConfig(NamedTuple):
    """The label smoothing epsilon, and the weight of the R-Drop divergence."""

    label_smoothing: float
    rdrop_alpha: float

    @classmethod
    def from_criterion(cls, criterion: Any) -> Self | None:
        """Return the config of `criterion`, or None if the fused loss does not support it."""
        if type(criterion) is CrossEntropyCriterion:
            return cls(0.0, 0.0)
        if (
            type(criterion) not in _SMOOTHED_CRITERIA
            or criterion.report_accuracy
            or criterion.ignore_prefix_size
        ):
            return None
        return cls(float(criterion.eps), float(getattr(criterion, "rdrop_alpha", 0)))

    @property
    def pass_count(self) -> int:
        """The number of forward passes per sentence."""
        return 2 if self.rdrop_alpha else 1


@torch.no_grad()
def compute_loss_and_gradient(
    logits: Tensor, labels: Tensor, row_mask: Tensor, config: LossConfig, loss_scale: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the sums `[loss, nll_loss, rdrop_kl_loss]`, and `loss_scale` times the loss gradient.

    `logits` is [passes * rows, vocabulary], and `labels` and `row_mask` are [rows]. The gradient
    is scaled before it is cast to the dtype of `logits`, because it would underflow in float16.
    """
    smoothing_weight = config.label_smoothing / (logits.size(1) - 1)
    label_weight = 1 - config.label_smoothing - smoothing_weight
    log_probs = logits.log_softmax(-1, dtype=torch.float32).unflatten(0, (config.pass_count, -1))
    label_indices = labels[None, :, None].expand(config.pass_count, -1, 1)
    row_weights = row_mask[:, None].float()
    label_log_probs = log_probs.gather(2, label_indices)
    nll_loss = -(label_log_probs * row_weights).sum()
    smoothing_loss = -(log_probs.sum(-1, keepdim=True) * row_weights).sum()
    log_ratio = log_probs[0] - log_probs[1] if config.rdrop_alpha else None
    # The gradient is the predicted distribution minus the smoothed target distribution.
    gradient = log_probs.exp_()
    kl_loss = (
        torch.zeros_like(nll_loss)
        if log_ratio is None
        else (_add_kl_gradient(gradient, log_ratio, config.rdrop_alpha) * row_weights).sum()
    )
    gradient.sub_(smoothing_weight).scatter_add_(
        2, label_indices, torch.full_like(label_log_probs, -label_weight)
    )
    grad_logits = gradient.mul_(row_weights * loss_scale).flatten(0, 1).to(logits.dtype)
    loss = (
        label_weight * nll_loss + smoothing_weight * smoothing_loss + config.rdrop_alpha * kl_loss
    )
    return torch.stack([loss, nll_loss, kl_loss]), grad_logits


def _add_kl_gradient(probabilities: Tensor, log_ratio: Tensor, rdrop_alpha: float) -> Tensor:
    """Return (KL(p, q) + KL(q, p)) / 2 of each row, and add its weighted gradient in place.

    `probabilities` is [2, rows, vocabulary] and holds p and q. `log_ratio` is log p - log q.
    `rdrop_alpha` times the gradient with respect to each pass's logits is added to p and to q.
    """
    p, q = probabilities
    difference, signed_divergences = p - q, []
    for distribution, sign in ((p, 1), (q, -1)):
        terms = distribution * log_ratio
        signed_divergences.append(terms.sum(-1, keepdim=True))  # KL(p, q), then -KL(q, p)
        distribution.add_(
            terms.addcmul_(distribution, signed_divergences[-1], value=-1).add_(difference),
            alpha=sign * rdrop_alpha / 2,
        )
    return (signed_divergences[0] - signed_divergences[1]) / 2
