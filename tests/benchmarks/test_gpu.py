import sys

from tests.helpers.commands import ROOT, run_process


def test_gpu_benchmark_runs_with_tiny_models_on_cpu():
    process = run_process(sys.executable, "-m", "benchmarks.gpu", cwd=ROOT, CUDA_VISIBLE_DEVICES="")
    assert process.stdout.count("| loss from") == 4
    assert "20 of 20 best scores agree" in process.stdout
    assert process.stdout.count("needs a GPU") == 9
    assert process.stdout.count("| fairseq |") == 2
