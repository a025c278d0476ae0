from itertools import combinations

import networkx
import numpy as np
import pytest

from fairseq_syntax.syntax.induction import induce_tree


@pytest.mark.parametrize("seed", range(3))
def test_induced_tree_is_the_maximum_spanning_tree(seed):
    attention = np.random.default_rng(seed).random((7, 7))
    token_indices = [[0], [1, 2], [3], [4], [5]]
    sentence = induce_tree([*"абвгд", "."], [1, 2, 1, 1, 1, 1], attention)

    def compute_weight(edges):
        arcs = [arc for i, j in edges for arc in ((i, j), (j, i))]
        return sum(attention[token_indices[i]][:, token_indices[j]].sum(1).mean() for i, j in arcs)

    edge_sets = combinations(combinations(range(5), 2), 4)
    spanning_trees = [edges for edges in edge_sets if networkx.is_forest(networkx.Graph(edges))]
    induced_edges = [(index, word.head - 1) for index, word in enumerate(sentence[:4])]
    assert compute_weight(induced_edges) == pytest.approx(max(map(compute_weight, spanning_trees)))
    assert [word.head for word in sentence[4:]] == [0, 5]


def test_single_punctuation_mark_is_the_root():
    assert induce_tree(["."], [1], np.ones((1, 1))) == [(".", 0)]
