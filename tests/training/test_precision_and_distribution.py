"""Training with 16-bit precision, and distributed training."""

import socket
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.testing import assert_close

from tests.helpers.commands import TINY_MODEL_FLAGS, parse_log_records, run_cli
from tests.helpers.models import NO_DROPOUT_FLAGS


def test_fp16_trains_with_finite_losses(data_directory, tmp_path):
    flags = f"--arch syntax_transformer_enc_dec_ez {TINY_MODEL_FLAGS} --max-update 3"
    flags += " --fp16 --fp16-init-scale 1 --fp16-no-flatten-grads"  # flattening needs a GPU
    process = run_cli(
        "train", data_directory, "--save-dir", tmp_path, *flags.split(), "--log-format", "json"
    )
    assert 0 < parse_log_records(process.stderr, "valid")[0]["loss"] < 20


def test_memory_efficient_fp16_trains_and_resumes(data_directory, tmp_path):
    flags = f"{TINY_MODEL_FLAGS} --memory-efficient-fp16 --fp16-init-scale 1 --log-format json"
    command = "train", data_directory, "--save-dir", tmp_path, *flags.split()
    for max_update in (2, 3):
        process = run_cli(*command, "--max-update", max_update)
    assert 0 < parse_log_records(process.stderr, "valid")[0]["loss"] < 20


def test_two_processes_equal_gradient_accumulation_over_two_batches(data_directory, tmp_path):
    flags = f"{TINY_MODEL_FLAGS} {NO_DROPOUT_FLAGS} --max-epoch 2 --autocast off --warmup-updates 5"
    # With a smaller epsilon, Adam would amplify the rounding errors of zero gradients.
    flags += " --adam-eps 1e-4 --log-format json"
    command = "train", data_directory, *flags.split()
    with socket.socket() as free_port_socket:
        free_port_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{free_port_socket.getsockname()[1]}"

    def run_rank(rank):
        rank_flags = (
            f"--cpu --distributed-world-size 2 --distributed-rank {rank} --ddp-backend legacy_ddp "
            f"--distributed-backend gloo --distributed-no-spawn --distributed-init-method {address}"
        ).split()
        return run_cli(
            *command, "--save-dir", tmp_path / "distributed", *rank_flags, GLOO_SOCKET_IFNAME="lo"
        )

    with ThreadPoolExecutor() as pool:
        distributed_run, _ = pool.map(run_rank, range(2))
    accumulated_run = run_cli(*command, "--save-dir", tmp_path / "accumulated", "--update-freq", 2)
    state_dicts = [
        torch.load(tmp_path / name / "checkpoint_last.pt")["model"]
        for name in ("accumulated", "distributed")
    ]
    assert_close(*state_dicts, atol=1e-5, rtol=0)
    accumulated_scores = parse_log_records(accumulated_run.stderr, "valid")[-1]
    distributed_scores = parse_log_records(distributed_run.stderr, "valid")[-1]
    assert accumulated_scores["accuracy"] == distributed_scores["accuracy"] > 0
