"""Split one corpus into training, validation and test pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from fairseq_syntax.errors import InputError
from fairseq_syntax.preprocessing.cleaning import UNREADABLE_DEFECTS
from fairseq_syntax.preprocessing.corpus import NormalizedCorpus

_HELD_OUT_FRACTION = 0.02


@dataclass(frozen=True)
class Split:
    """The pairs of one corpus that belong to `train`, `valid` or `test`."""

    name: str
    corpus: NormalizedCorpus
    member_mask: np.ndarray
    """A mask over the pairs of `corpus`. `write_token_files` clears the pairs that it drops."""

    @property
    def nonempty_mask(self) -> np.ndarray:
        """The mask of the member pairs that have text on both sides."""
        return self.member_mask & self.corpus.nonempty_mask

    def iter_pairs(self) -> Iterator[tuple[str, str]]:
        """Yield the normalized member pairs. Later changes to `member_mask` have no effect."""
        return compress(
            zip(self.corpus.iter_sources(), self.corpus.iter_targets(), strict=True),
            self.member_mask.copy(),
        )


def split_at_random(corpus: NormalizedCorpus, seed: int) -> dict[str, np.ndarray]:
    """Return the pair masks of a 96:2:2 split, in which pairs with equal sources stay together."""
    _, group_ids, group_sizes = np.unique(
        corpus.source_hashes, return_inverse=True, return_counts=True
    )
    held_out_size = max(1, round(_HELD_OUT_FRACTION * corpus.nonempty_mask.sum()))
    # A group stays in training if it alone would exceed the size of a held-out split, or if it has
    # an empty or unreadable pair, since only training pairs are filtered.
    eligible_mask = group_sizes <= max(held_out_size, int(group_sizes.min()))
    eligible_mask[
        group_ids[~corpus.nonempty_mask | np.isin(corpus.defects, UNREADABLE_DEFECTS)]
    ] = False
    remaining_groups = np.random.default_rng(seed).permutation(np.flatnonzero(eligible_mask))
    masks = {}
    for split_name in ("valid", "test"):
        group_count = np.searchsorted(np.cumsum(group_sizes[remaining_groups]), held_out_size) + 1
        masks[split_name] = np.isin(group_ids, remaining_groups[:group_count])
        remaining_groups = remaining_groups[group_count:]
    training_mask = ~(masks["valid"] | masks["test"])
    if not (masks["test"].any() and training_mask.any()):
        raise InputError(
            f"{corpus.raw_corpus.source} has too few distinct sources to split into train, valid "
            "and test"
        )
    return {"train": training_mask, **masks}
