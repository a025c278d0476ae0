import pytest
import torch

from fairseq_syntax.syntax.tree import Word, align_to_characters
from tests.helpers.models import (
    SMALL_MODEL_FLAGS,
    build_model,
    collate_batch,
    compute_logits,
    generate_sentences,
)

# In 甲乙丙, only the first and the last word are linked. The final (0, 0) is the entry for EOS.
TREE = torch.tensor(
    [[*align_to_characters("甲乙丙", [[Word("甲", 3), Word("乙", 0), Word("丙", 0)]]), (0, 0)]]
)
SOURCE_IDS = collate_batch(generate_sentences(4))
PREVIOUS_IDS = collate_batch(generate_sentences(3), should_shift_right=True)


def build_mmhdpa_model(flags):
    return build_model(f"--arch syntax_transformer_dec {SMALL_MODEL_FLAGS} --dropout 0 {flags}")


def capture_dp(model, source_ids, previous_ids, tree):
    """Run a forward pass in training mode, and return the `dp` argument of MMHDPA."""
    mmhdpa_inputs = {}
    model.decoder.mmhdpa.register_forward_pre_hook(lambda _, args: mmhdpa_inputs.update(dp=args[2]))
    compute_logits(model.train(), source_ids, previous_ids, tree=tree)
    return mmhdpa_inputs["dp"]


@pytest.mark.parametrize(
    ("flags", "expected_links", "expected_weight"),
    [
        ("", [[1, 3], [3, 1]], 1),
        ("--syntax-row predicted --syntax-weight 0.0625", [[0, 2], [2, 0]], 0.0625),
    ],
)
def test_mmhdpa_receives_aligned_and_weighted_dp(flags, expected_links, expected_weight):
    dp = capture_dp(build_mmhdpa_model(f"--syntax bias {flags}"), SOURCE_IDS, PREVIOUS_IDS, TREE)
    assert dp[0, 0].nonzero().tolist() == expected_links
    assert dp.max() == expected_weight


@pytest.mark.parametrize(
    ("syntax_mode", "is_training", "uses_tree"),
    [("bias", True, True), ("bias", False, False), ("off", True, False)],
)
def test_tree_affects_logits_only_in_training_with_syntax_enabled(
    syntax_mode, is_training, uses_tree
):
    model = build_mmhdpa_model(f"--syntax {syntax_mode}").train(is_training)
    logits_with_tree = compute_logits(model, SOURCE_IDS, PREVIOUS_IDS, tree=TREE)
    logits_without_tree = compute_logits(model, SOURCE_IDS, PREVIOUS_IDS)
    assert torch.allclose(logits_with_tree, logits_without_tree, atol=1e-5) != uses_tree


def test_syntax_dropout_drops_whole_trees_at_the_configured_rate():
    model = build_mmhdpa_model("--syntax bias --syntax-dropout 0.25")
    dp = capture_dp(
        model, SOURCE_IDS.repeat(400, 1), PREVIOUS_IDS.repeat(400, 1), TREE.repeat(400, 1, 1)
    )
    link_counts = dp.flatten(1).sum(1)
    assert set(link_counts.tolist()) == {0, 2}
    assert 70 < link_counts.eq(0).sum() < 130


@pytest.mark.parametrize("flags", ["", "--no-mmhdpa --syntax-layer 2"])
def test_supervised_tree_does_not_affect_logits_and_syntax_loss_converges(flags):
    model = build_mmhdpa_model(f"--syntax supervise {flags}").train()
    assert torch.equal(
        compute_logits(model, SOURCE_IDS, PREVIOUS_IDS, tree=TREE),
        compute_logits(model, SOURCE_IDS, PREVIOUS_IDS),
    )
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(30):
        losses.append(model(SOURCE_IDS, None, PREVIOUS_IDS, tree=TREE)[1]["syntax_loss"])
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.05 < 0.5 < losses[0]
