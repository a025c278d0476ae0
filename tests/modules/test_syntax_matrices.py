import math

import pytest
import torch

from fairseq_syntax.modules.syntax_matrices import (
    SYNTAX_MATRIX_BUILDERS,
    build_decoder_syntax_matrix,
    compute_attention_loss,
)

# 我 喜欢 看 书: 我 and 看 depend on 喜欢, and 书 on 看. The last token is EOS.
TREE = torch.tensor([[(1, 2), (2, 0), (2, 0), (3, 2), (4, 3), (0, 0)]])


def get_links(matrix):
    """Return the nonzero entries of the first sentence, each as its row digit and column digit."""
    return {f"{i}{j}" for i, j in matrix[0].nonzero().tolist()}


def test_each_matrix_builder_returns_the_expected_links():
    head_links = {"01", "02", "31", "32", "43"}
    symmetric_links = head_links | {link[::-1] for link in head_links}
    assert get_links(SYNTAX_MATRIX_BUILDERS["heads"](TREE)) == head_links
    assert get_links(SYNTAX_MATRIX_BUILDERS["both"](TREE)) == symmetric_links
    assert get_links(SYNTAX_MATRIX_BUILDERS["words"](TREE)) == symmetric_links | {"12", "21"}
    distance_matrix = SYNTAX_MATRIX_BUILDERS["distance"](TREE)[0]
    assert distance_matrix[0].tolist() == [0, 1, 1, 0.5, 0.25, 0]
    assert distance_matrix[1].tolist() == [1, 0, 0, 1, 0.5, 0]


@pytest.mark.parametrize(
    ("syntax_row", "expected_link"), [("input", "54"), ("predicted", "43"), ("next", "44")]
)
def test_syntax_row_determines_the_index_of_the_last_link(syntax_row, expected_link):
    assert max(get_links(build_decoder_syntax_matrix(TREE, "heads", syntax_row))) == expected_link


def test_attention_loss_ignores_future_links_and_normalizes_each_row():
    syntax_matrix = build_decoder_syntax_matrix(TREE, "heads", "input")
    uniform_weights = torch.ones(1, 6, 6).tril() / torch.arange(1, 7)[:, None]
    loss = compute_attention_loss(uniform_weights, syntax_matrix)
    assert loss.item() == pytest.approx(math.log(5) + math.log(6))
