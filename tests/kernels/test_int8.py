"""Tests of the int8 linear layers against exact integer arithmetic."""

import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from fairseq_syntax.kernels import int8, torch_int8
from fairseq_syntax.kernels.quantization import quantize_weight
from tests.helpers.commands import ROOT, run_process

SHAPES = [(1, 7, 3), (43, 50, 131), (5, 256, 64)]


@pytest.fixture(params=["llvm", "fbgemm", "qnnpack"])
def layer_type(request, monkeypatch):
    """Each implementation of the layer. QNNPACK is PyTorch's engine on ARM."""
    if request.param == "llvm":
        if not int8.IS_SUPPORTED:
            pytest.skip("the kernel needs AVX2")
        return int8.Int8Linear
    if request.param not in torch.backends.quantized.supported_engines:
        pytest.skip(f"PyTorch was built without {request.param}")
    monkeypatch.setattr(torch_int8, "_ENGINE", request.param)
    return torch_int8.TorchInt8Linear


def create_arrays(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def compute_expected_output(x, weight, bias):
    """Apply the quantized layer in float64, in which no sum is rounded or saturated."""
    quantized_weight, weight_scales = quantize_weight(weight)
    row_scales = np.abs(x).max(1, keepdims=True).astype(float) / 127
    products = np.rint(x / row_scales) @ quantized_weight[:, : x.shape[1]].T
    return products * row_scales * weight_scales + bias


@pytest.mark.parametrize(("row_count", "input_dim", "output_dim"), SHAPES)
def test_layer_equals_integer_arithmetic(layer_type, row_count, input_dim, output_dim):
    x, weight, bias = create_arrays((row_count, input_dim), (output_dim, input_dim), output_dim)
    fc1, fc2 = layer_type(weight, bias), layer_type(weight.T.copy(), x[0])
    outputs = fc1(x)
    assert_allclose(outputs, compute_expected_output(x, weight, bias), atol=1e-4)
    assert np.abs(outputs - (x @ weight.T + bias)).mean() < 0.02 * input_dim**0.5
    hidden_states = np.square(np.where(outputs > 0, outputs, outputs * np.float32(0.01)))
    assert_allclose(fc1.apply_feed_forward(fc2, (0.01, True), x), fc2(hidden_states), rtol=1e-5)


def test_extreme_inputs_do_not_overflow_int16_sums(layer_type):
    (weight,) = create_arrays((64, 64))
    weight[:8] = np.abs(weight[:8]) + 20  # nearly equal weights, which all round in one direction
    weight[8], weight[9] = 1, -1
    x, bias = np.sign(np.vstack([weight, -weight])), np.zeros(64, np.float32)
    expected_output = compute_expected_output(x, weight, bias)
    assert_allclose(layer_type(weight, bias)(x), expected_output, rtol=1e-5)


def test_result_of_a_row_does_not_depend_on_the_other_rows(layer_type):
    x, weight, bias = create_arrays((43, 50), (131, 50), 131)
    x *= np.logspace(-3, 3, len(x), dtype=np.float32)[:, None]
    x[0], x[1] = 0, np.abs(x[1])
    layer = layer_type(weight, bias)
    assert_array_equal(layer(x), np.vstack([layer(row[None]) for row in x]))


@pytest.mark.parametrize(
    ("cpu_name", "features", "instruction"),
    [
        ("haswell", "+avx2,+fma", "vpmaddubsw.*ymm"),
        ("alderlake", "+avx2,+fma,+avxvnni", "vpdpbusd.*ymm"),
        ("skylake-avx512", "+avx2,+fma,+avx512bw", "vpmaddubsw.*zmm"),
        ("cascadelake", "+avx2,+fma,+avx512bw,+avx512vnni", "vpdpbusd.*zmm"),
    ],
)
@pytest.mark.skipif(not int8.IS_SUPPORTED, reason="the kernel compiles only for x86")
def test_kernel_compiles_to_the_instructions_of_each_cpu(cpu_name, features, instruction):
    program = f"""
import re
from numba import types
from fairseq_syntax.kernels import compilation, int8
def multiply(x, weight, out):
    int8._multiply_tile(x, 0, weight, 0, out, 4)
kernel = compilation.compile_helper(multiply)
kernel.compile((types.uint8[:, ::1], types.int8[:, :, ::1], types.int32[:, ::1]))
assert re.search({instruction!r}, kernel.inspect_asm(kernel.signatures[0]))
"""
    environment = {"NUMBA_CPU_NAME": cpu_name, "NUMBA_CPU_FEATURES": features}
    run_process(sys.executable, "-c", program, cwd=ROOT, **environment)


def test_cpu_without_avx2_uses_the_pytorch_layer(tmp_path):
    program = """
import torch
from fairseq_syntax.search.precision import pack_linear
layer = pack_linear(torch.eye(9), None, "int8")
assert type(layer._layer).__name__ == "TorchInt8Linear"
torch.testing.assert_close(layer(torch.ones(2, 9)), torch.ones(2, 9))
"""
    environment = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    run_process(sys.executable, "-W", "error", "-c", program, cwd=ROOT, **environment)
