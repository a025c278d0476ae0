"""Induce a dependency tree for a Mongolian sentence from the encoder's self-attention."""

from collections.abc import Sequence
from itertools import combinations

import networkx
import numpy as np

from fairseq_syntax.syntax.tree import Sentence, Word


def induce_tree(
    words: Sequence[str], token_counts: Sequence[int], attention: np.ndarray
) -> Sentence:
    """Return the maximum spanning tree of the symmetrized word-to-word attention.

    `token_counts` is the number of tokens in each word, and `attention` is [query, key] over
    tokens. Mongolian is head-final, so the last word is the root. Punctuation attaches to the root.
    """
    offsets = np.cumsum([0, *token_counts[:-1]])
    # Sum over the tokens of the key word, and average over those of the query word.
    word_attention = (
        np.add.reduceat(np.add.reduceat(attention, offsets, 1), offsets, 0) / np.c_[token_counts]
    )
    nodes = [i for i, word in enumerate(words) if any(map(str.isalnum, word))] or [len(words) - 1]
    graph = networkx.empty_graph(nodes)
    edge_weights = (word_attention + word_attention.T).tolist()
    graph.add_weighted_edges_from((i, j, edge_weights[i][j]) for i, j in combinations(nodes, 2))
    root = nodes[-1]
    heads = {
        dependent: head
        for head, dependent in networkx.bfs_edges(networkx.maximum_spanning_tree(graph), root)
    }
    return [Word(word, 0 if i == root else heads.get(i, root) + 1) for i, word in enumerate(words)]
