"""The kernels of `CausalConvolution`. `taps` is [4, channels]: the filter and then the bias."""

from typing import Any

from numpy import ndarray

from fairseq_syntax.kernels.compilation import (
    allocate_aligned,
    compile_inline,
    compile_kernel,
    compile_tensor_kernel,
)
from fairseq_syntax.kernels.elementwise import accumulate_vector
from fairseq_syntax.kernels.simd import LANE_COUNT, broadcast, load_vector, store_vector


@compile_inline
def _load_channels(x: ndarray, row: int, channel: int) -> Any:
    """Load the vector at `x[row, channel]`, or zeros if `row` is negative."""
    if row < 0:
        return broadcast(0)
    return load_vector(x, row * x.shape[1] + channel, x.shape[1] - channel)


@compile_inline
def _convolve_row(inputs: Any, rows: Any, taps: ndarray, out: ndarray) -> None:
    """Convolve row `rows[i]` of each of the three arrays `inputs[i]`, and write `out[rows[2]]`."""
    for j in range(0, out.shape[1], LANE_COUNT):
        outputs = _load_channels(taps, 3, j)
        outputs += _load_channels(inputs[0], rows[0], j) * _load_channels(taps, 0, j)
        outputs += _load_channels(inputs[1], rows[1], j) * _load_channels(taps, 1, j)
        outputs += _load_channels(inputs[2], rows[2], j) * _load_channels(taps, 2, j)
        store_vector(out, rows[2] * out.shape[1] + j, out.shape[1] - j, outputs)


@compile_kernel
def convolve_step(
    x: ndarray,
    taps: ndarray,
    parent_x: ndarray,
    grandparent_x: ndarray,
    parent_rows: ndarray,
    previous_parent_rows: ndarray,
) -> ndarray:
    """Convolve the newest token `x` of each row of a beam search.

    `parent_x` and `grandparent_x` are the inputs of the last two steps. `parent_rows` maps rows of
    `x` to rows of `parent_x`, and `previous_parent_rows` maps those to rows of `grandparent_x`. A
    row beyond the end of either map is the first token of a sentence.
    """
    out = allocate_aligned(*x.shape)
    for row in range(len(x)):
        parent = parent_rows[row] if row < len(parent_rows) else -1
        has_grandparent = 0 <= parent < len(previous_parent_rows)
        grandparent = previous_parent_rows[parent] if has_grandparent else -1
        _convolve_row((grandparent_x, parent_x, x), (grandparent, parent, row), taps, out)
    return out


@compile_inline
def _get_earlier_row(positions: ndarray, row: int, distance: int) -> int:
    """Return `row - distance`, or -1 if that is before the start of the sentence."""
    return row - distance if positions[row] >= distance else -1


@compile_tensor_kernel
def convolution_forward(x: ndarray, taps: ndarray, positions: ndarray, out: ndarray) -> None:
    """Convolve the packed sentences `x`, [tokens, channels], and write the result to `out`."""
    for row in range(len(x)):
        rows = _get_earlier_row(positions, row, 2), _get_earlier_row(positions, row, 1), row
        _convolve_row((x, x, x), rows, taps, out)


@compile_tensor_kernel
def convolution_backward(
    x: ndarray,
    taps: ndarray,
    positions: ndarray,
    grad_output: ndarray,
    grad_input: ndarray,
    grad_taps: ndarray,
) -> None:
    """Write the gradient of `x` to `grad_input`, and add that of `taps` to `grad_taps`."""
    channel_count = x.shape[1]
    for row in range(len(x)):
        next_row = row + 1 if row + 1 < len(x) and positions[row + 1] >= 1 else -1
        second_row = row + 2 if row + 2 < len(x) and positions[row + 2] >= 2 else -1
        for j in range(0, channel_count, LANE_COUNT):
            inputs, gradients = _load_channels(x, row, j), broadcast(0)
            for tap, output_row in enumerate((second_row, next_row, row)):
                grad_outputs = _load_channels(grad_output, output_row, j)
                gradients += grad_outputs * _load_channels(taps, tap, j)
                accumulate_vector(
                    grad_taps, tap * channel_count + j, channel_count - j, grad_outputs * inputs
                )
            grad_bias = _load_channels(grad_output, row, j)
            accumulate_vector(grad_taps, 3 * channel_count + j, channel_count - j, grad_bias)
            store_vector(grad_input, row * channel_count + j, channel_count - j, gradients)
