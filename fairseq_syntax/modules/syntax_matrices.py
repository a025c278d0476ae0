"""Matrices of the dependency links between target tokens, and the attention supervision loss.

A `tree` is [batch, time, 2]: the index of each token's word and the index of that word's head.
Indices start at 1, and 0 means none. Each matrix is [batch, time, time].
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

_MAX_TREE_DISTANCE = 4


def _match_words(word_indices: Tensor, tree: Tensor) -> Tensor:
    """Return True at [i, j] if token j belongs to word `word_indices[i]`, and that is not 0."""
    return (word_indices[:, :, None] == tree[:, None, :, 0]) & (word_indices > 0)[:, :, None]


def build_head_matrix(tree: Tensor) -> Tensor:
    """Return True at [i, j] if token j belongs to the head of token i's word."""
    return _match_words(tree[..., 1], tree)


def build_dependency_matrix(tree: Tensor) -> Tensor:
    """Build the paper's DP: True at [i, j] if a dependency joins the words of tokens i and j."""
    head_matrix = build_head_matrix(tree)
    return head_matrix | head_matrix.mT


def build_dependency_and_word_matrix(tree: Tensor) -> Tensor:
    """Build DP with additional links between different tokens of the same word."""
    identity = torch.eye(tree.size(1), dtype=torch.bool, device=tree.device)
    return build_dependency_matrix(tree) | (_match_words(tree[..., 0], tree) & ~identity)


def build_distance_matrix(tree: Tensor) -> Tensor:
    """Return 0.5 ** (distance - 1) for tree distances of 1 to `_MAX_TREE_DISTANCE`, otherwise 0."""
    adjacency = build_dependency_matrix(tree).float()
    weights, visited_mask = torch.zeros_like(adjacency), _match_words(tree[..., 0], tree)
    for depth in range(_MAX_TREE_DISTANCE):  # A breadth-first search from every token.
        frontier_mask = (visited_mask.float() @ adjacency).gt(0) & ~visited_mask
        weights, visited_mask = weights + frontier_mask * 0.5**depth, visited_mask | frontier_mask
    return weights


SYNTAX_MATRIX_BUILDERS: dict[str, Callable[[Tensor], Tensor]] = {
    "both": build_dependency_matrix,
    "heads": build_head_matrix,
    "words": build_dependency_and_word_matrix,
    "distance": build_distance_matrix,
}


def register_syntax_links(name: str, build_matrix: Callable[[Tensor], Tensor]) -> None:
    """Register `name` as a value of ``--syntax-links`` that selects `build_matrix`."""
    if SYNTAX_MATRIX_BUILDERS.setdefault(name, build_matrix) is not build_matrix:
        raise ValueError(f"--syntax-links {name} is already registered")


def build_decoder_syntax_matrix(tree: Tensor, syntax_links: str, syntax_row: str) -> Tensor:
    """Build the `syntax_links` matrix and align it with the decoder, as [batch, query, key].

    The decoder input is the target shifted right by one position, after a start token. With
    `syntax_row` "input", rows and columns both index input tokens. With "predicted", both index
    predicted tokens. With "next", rows index predicted tokens and columns index input tokens.
    """
    matrix = SYNTAX_MATRIX_BUILDERS[syntax_links](F.pad(tree, (0, 0, 1, 0))).float()
    input_slice, predicted_slice = slice(None, -1), slice(1, None)
    query_slice = input_slice if syntax_row == "input" else predicted_slice
    return matrix[:, query_slice, predicted_slice if syntax_row == "predicted" else input_slice]


def compute_attention_loss(weights: Tensor, syntax_matrix: Tensor) -> Tensor:
    """Compute the summed cross-entropy of one causal head's `weights` against `syntax_matrix`.

    Both are [batch, query, key]. Links to future keys are ignored, and each row of the remaining
    links is normalized to sum to 1. A query without such links contributes 0.
    """
    causal_links = syntax_matrix.tril()
    target_distribution = causal_links / causal_links.sum(-1, keepdim=True).clamp(min=1e-6)
    return -(target_distribution * weights.clamp(min=1e-9).log()).sum()
