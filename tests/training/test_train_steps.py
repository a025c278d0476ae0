"""Equivalence of each train step with fairseq's criterion on the unoptimized layers."""

from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import pytest
import torch
from torch.testing import assert_close

from fairseq_syntax import InputError
from fairseq_syntax.kernels.loss import compute_loss_in_place
from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.training.cpu_step import CpuTrainStep
from fairseq_syntax.training.device_step import DeviceTrainStep
from fairseq_syntax.training.fused_cross_entropy import LossConfig, compute_loss_and_gradient
from fairseq_syntax.training.step_selection import build_logging_output, create_train_step
from tests.helpers.cuda_graphs import MockGraphCache
from tests.helpers.models import NO_DROPOUT_FLAGS, build_task

UNIT_LOSS_SCALE = torch.ones(())
SMOOTHING_FLAGS = "--criterion label_smoothed_cross_entropy --label-smoothing 0.2"
RDROP_FLAGS = (
    "--criterion label_smoothed_cross_entropy_with_rdrop --rdrop-alpha 2.5 --label-smoothing 0.1"
)
MODEL_FLAG_SETS = [
    "--syntax bias --criterion cross_entropy --sentence-avg",
    f"--syntax bias {SMOOTHING_FLAGS} --left-pad-target --left-pad-source --m-unit-distance 2",
    f"--syntax supervise --syntax-layer 2 {RDROP_FLAGS} --activation-fn gelu "
    "--encoder-embed-dim 40",
    f"--arch syntax_transformer_enc_dec_ez --syntax bias --m-unit-positions 6 {RDROP_FLAGS}",
    "--arch syntax_transformer_baseline --layernorm-embedding --encoder-learned-pos",
]


class ReferenceResult(NamedTuple):
    sample_size: int
    logging_output: dict[str, float]
    gradient: torch.Tensor


def set_up_training(data_directory, flags):
    """Return a task with its training set loaded, a perturbed model, and its criterion."""
    torch.manual_seed(0)
    task, model, config = build_task(data_directory, f"{NO_DROPOUT_FLAGS} {flags}")
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    task.load_dataset("train")
    return task, model, task.build_criterion(config.criterion)


def create_cpu_step(model, criterion, thread_count=2, dtype=torch.float32):
    return CpuTrainStep(model, LossConfig.from_criterion(criterion), dtype, thread_count)


def create_device_step(criterion, create_autocast=nullcontext, graph_cache=None):
    return DeviceTrainStep(LossConfig.from_criterion(criterion), create_autocast, graph_cache)


def collate_samples(task, train_step, sample_count=1):
    """Collate `sample_count` consecutive batches, which have the same shape, for `train_step`."""
    dataset = task.dataset("train")
    dataset.uses_buckets, dataset.collation_config = True, train_step.collation_config
    index_batches = dataset.batch_by_size(dataset.ordered_indices(), 220)
    return [
        dataset.collater([dataset[index] for index in indices])
        for indices in index_batches[len(index_batches) // 4 :][:sample_count]
    ]


def pop_gradient(model):
    """Return the gradients of all parameters as one vector, and reset them."""
    gradient = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    model.zero_grad()
    return gradient


def compute_reference(model, criterion, sample):
    """Run fairseq's `criterion`, and backpropagate its loss plus the model's syntax loss."""
    syntax_losses = []

    def record_syntax_loss(_module, _inputs, output):
        syntax_losses.append(output[1].get("syntax_loss", 0))

    with model.register_forward_hook(record_syntax_loss):
        loss, sample_size, logging_output = criterion(
            model, sample | {"net_input": dict(sample["net_input"])}
        )
    (loss + syntax_losses[0]).backward()
    logged_values = {name: float(value) for name, value in logging_output.items()}
    return ReferenceResult(sample_size, logged_values, pop_gradient(model))


def assert_matches_reference(train_step, task, model, criterion, sample_count=1):
    for sample in collate_samples(task, train_step, sample_count):
        loss_sums = train_step(model, sample["static_batches"], UNIT_LOSS_SCALE)
        gradient = pop_gradient(model)
        sample_size, logging_output = build_logging_output(loss_sums, sample, criterion, model)
        reference = compute_reference(model, criterion, sample)
        assert sample_size == reference.sample_size
        logged_values = {name: float(logging_output[name]) for name in reference.logging_output}
        assert logged_values == pytest.approx(reference.logging_output, rel=1e-5, abs=1e-3)
        assert_close(gradient, reference.gradient, atol=1e-3, rtol=1e-4)


@pytest.fixture
def fused_attention(monkeypatch):
    """Enable fused attention for static batches, as on a GPU."""
    original_init = PaddedBatch.__init__

    def initialize_batch(
        self, token_mask, source=None, cache=None, recorded_layers=(), static_indices=None
    ):
        original_init(self, token_mask, source, cache, recorded_layers, static_indices)
        self.uses_fused_attention = static_indices is not None

    monkeypatch.setattr(PaddedBatch, "__init__", initialize_batch)


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize("flags", MODEL_FLAG_SETS)
def test_cpu_step_matches_reference(data_directory, flags, thread_count):
    task, model, criterion = set_up_training(data_directory, flags)
    train_step = create_cpu_step(model, criterion, thread_count)
    assert_matches_reference(train_step, task, model, criterion)


@pytest.mark.parametrize("flags", MODEL_FLAG_SETS)
def test_device_step_matches_reference(data_directory, flags, fused_attention):
    task, model, criterion = set_up_training(data_directory, flags)
    assert_matches_reference(create_device_step(criterion), task, model, criterion)


def test_both_steps_match_reference_with_lexicon_hints(lexicon_directory):
    task, model, criterion = set_up_training(
        lexicon_directory, f"--task script_conversion --lexicon-hints 2 {RDROP_FLAGS}"
    )
    for train_step in (create_cpu_step(model, criterion), create_device_step(criterion)):
        assert_matches_reference(train_step, task, model, criterion)


def test_graph_replay_uses_each_new_batch(data_directory):
    task, model, criterion = set_up_training(data_directory, MODEL_FLAG_SETS[0])
    train_step = create_device_step(criterion, graph_cache=MockGraphCache(None))
    initial_replay_count = MockGraphCache.replay_count
    assert_matches_reference(train_step, task, model, criterion, sample_count=4)
    assert MockGraphCache.replay_count >= initial_replay_count + 2


@pytest.mark.parametrize("backend", ["cpu", "graphs"])
def test_gradients_accumulate_over_batches_except_dummy_batches(data_directory, backend):
    task, model, criterion = set_up_training(data_directory, MODEL_FLAG_SETS[0])
    if backend == "cpu":
        train_step = create_cpu_step(model, criterion)
    else:
        train_step = create_device_step(criterion, graph_cache=MockGraphCache(None))
    samples = collate_samples(task, train_step, 3)
    for sample, loss_scale in zip(samples, (1, 1, 0), strict=True):
        train_step(model, sample["static_batches"], UNIT_LOSS_SCALE * loss_scale)
    gradient = pop_gradient(model)
    expected_gradient = sum(
        compute_reference(model, criterion, sample).gradient for sample in samples[:2]
    )
    assert_close(gradient, expected_gradient, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("flags", [*MODEL_FLAG_SETS, "--task script_conversion --lexicon-hints 2"])
def test_device_step_needs_no_host_synchronization(request, flags):
    """Reading a value would raise an error, because meta tensors have no data."""
    data_directory = request.getfixturevalue(
        "lexicon_directory" if "conversion" in flags else "data_directory"
    )
    task, model, criterion = set_up_training(
        data_directory, f"{flags} --dropout 0.1 --attention-dropout 0.1"
    )
    train_step = create_device_step(criterion)
    (sample,) = collate_samples(task, train_step)
    (static_batch,) = sample["static_batches"]
    meta_batch = {name: tensor.to("meta") for name, tensor in static_batch.items()}
    train_step(model.to("meta"), [meta_batch], UNIT_LOSS_SCALE.to("meta"))
    assert all(parameter.grad.is_meta for parameter in model.parameters())


@pytest.mark.parametrize("backend", ["cpu", "device"])
def test_bfloat16_gradient_approximates_float32_gradient(data_directory, backend):
    flags = "--syntax bias --activation-fn squared_leaky_relu --m-unit absolute"
    task, model, criterion = set_up_training(data_directory, flags)
    if backend == "cpu":
        train_step = create_cpu_step(model, criterion, dtype=torch.bfloat16)
    else:
        train_step = create_device_step(criterion, partial(torch.autocast, "cpu"))
    (sample,) = collate_samples(task, train_step)
    with torch.no_grad():  # the train step must use the current weights, not stale copies
        model.decoder.layers[0].fc1.weight *= 2
    train_step(model, sample["static_batches"], UNIT_LOSS_SCALE)
    bfloat16_gradient = pop_gradient(model)
    float32_gradient = compute_reference(model, criterion, sample).gradient
    assert 0 < (bfloat16_gradient - float32_gradient).norm() < 0.02 * float32_gradient.norm()


@pytest.mark.parametrize("flags", ["", "--arch syntax_transformer_enc_dec_ez"])
def test_cpu_gradient_with_dropout_matches_finite_differences(data_directory, flags):
    """A fixed seed fixes the dropout masks, so the loss is a smooth function of the weights."""
    dropout_flags = "--dropout 0.2 --attention-dropout 0.3 --activation-dropout 0.2"
    task, model, criterion = set_up_training(
        data_directory, f"{flags} --syntax bias {RDROP_FLAGS} {dropout_flags}"
    )
    train_step = create_cpu_step(model, criterion)
    (sample,) = collate_samples(task, train_step)

    def run_step(seed):
        torch.manual_seed(seed)
        return train_step(model, sample["static_batches"], UNIT_LOSS_SCALE), pop_gradient(model)

    def compute_loss(seed):
        return run_step(seed)[0][0]

    (loss, _, kl_loss, _), gradient = run_step(seed=1)
    initial_weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    assert kl_loss > 10 and loss == compute_loss(seed=1) != compute_loss(seed=2)
    perturbed_losses = []
    for sign in (1, -1):
        perturbed_weights = initial_weights + sign * 1e-3 * gradient / gradient.norm()
        torch.nn.utils.vector_to_parameters(perturbed_weights, model.parameters())
        perturbed_losses.append(compute_loss(seed=1))
    directional_derivative = float(perturbed_losses[0] - perturbed_losses[1]) / 2e-3
    assert directional_derivative == pytest.approx(float(gradient.norm()), rel=0.005)


def test_rdrop_loss_equals_fairseq_loss_when_the_passes_differ(data_directory):
    _, model, criterion = set_up_training(data_directory, RDROP_FLAGS)
    logits, labels = torch.randn(2, 7, 37, requires_grad=True), torch.randint(4, 37, (7,))
    row_mask = torch.arange(7) < 5
    sample = {"target": labels.masked_fill(~row_mask, 1)[None]}
    expected_sums = torch.stack(criterion.compute_loss(model, (logits,), sample)).detach()
    (grad_logits,) = torch.autograd.grad(
        criterion.compute_loss(model, (logits,), sample)[0], logits
    )
    assert expected_sums[2] > 1
    flat_logits, expected_gradient = logits.detach().flatten(0, 1), grad_logits.flatten(0, 1)
    loss_config = LossConfig.from_criterion(criterion)
    assert_close(
        compute_loss_and_gradient(flat_logits, labels, row_mask, loss_config, UNIT_LOSS_SCALE),
        (expected_sums, expected_gradient),
    )
    kernel_sums = compute_loss_in_place(flat_logits, labels, row_mask, *loss_config)
    assert_close(torch.tensor(kernel_sums), expected_sums)
    assert_close(flat_logits, expected_gradient)


def test_float16_gradient_is_scaled_before_it_is_cast():
    logits = torch.tensor([[0.0, -20.0]], dtype=torch.half)  # e ** -20 underflows in float16
    labels, row_mask = torch.tensor([0]), torch.tensor([True])
    _, grad_logits = compute_loss_and_gradient(
        logits, labels, row_mask, LossConfig(0.0, 0.0), UNIT_LOSS_SCALE * 2**15
    )
    assert grad_logits[0, 1].item() == pytest.approx(2**15 * 2.06e-9, rel=0.01)


def test_flags_select_the_train_step_type(data_directory):
    def get_step_type(flags):
        task, model, criterion = set_up_training(data_directory, flags)
        return type(create_train_step(task.cfg, model, criterion))

    assert get_step_type(SMOOTHING_FLAGS) is CpuTrainStep
    assert get_step_type("--fp16") is get_step_type("--decoder-layerdrop 0.1") is DeviceTrainStep
    assert get_step_type(f"{SMOOTHING_FLAGS} --report-accuracy") is type(None)
    with pytest.raises(InputError, match="needs a GPU"):
        get_step_type("--cuda-graphs")
