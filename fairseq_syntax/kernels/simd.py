"""Numba intrinsics on vectors of `LANE_COUNT` float32 lanes, implemented in portable LLVM IR.

LLVM does not auto-vectorize short rows or reductions. Arrays are C-contiguous and take flat
indices. They hold float32, bfloat16 stored as int16, or integers stored as int32 or uint8.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types

from fairseq_syntax.kernels.llvm_ir import (
    FLOAT_TYPE,
    FLOAT_VECTOR_TYPE,
    INT_TYPE,
    INT_VECTOR_TYPE,
    LANE_COUNT,
    LANE_INDICES,
    create_constant,
    emit_broadcast,
    emit_cast_from_float,
    emit_cast_to_float,
    emit_element_pointer,
    emit_float_vector_call,
    emit_lane_exchange,
    emit_lane_mask,
    emit_llvm_call,
    emit_masked_operands,
    emit_partial_vector_branch,
    emit_vector_pointer,
)

# Typed as Any because callers of an intrinsic omit its first parameter, the typing context.
intrinsic: Any = extending.intrinsic


class _VectorType(types.Type):
    """The Numba type of a vector of `LANE_COUNT` float32 values."""


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, model_manager: Any, numba_type: Any) -> None:
        super().__init__(model_manager, numba_type, FLOAT_VECTOR_TYPE)


_VECTOR_TYPE = _VectorType("FloatVector")


def _emit_as_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Return `value` if it is a vector, and otherwise broadcast it as float32."""
    if value_type == _VECTOR_TYPE:
        return value
    return emit_broadcast(builder, context.cast(builder, value, value_type, types.float32))


@intrinsic
def load_vector(_: Any, array: Any, index: Any, element_count: Any) -> Any:
    """Load at most `element_count` values of `array` from `index`. Unused lanes are zero."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = emit_vector_pointer(context, builder, array, *args[:2])
        storage_type = pointer.type.pointee
        with emit_partial_vector_branch(builder, args[2]) as (partial_branch, full_branch):
            with partial_branch:
                name, operands = emit_masked_operands(builder, "load", pointer, args[2])
                masked_load = (
                    emit_llvm_call(builder, name, storage_type, *operands, storage_type(None)),
                    builder.block,
                )
            with full_branch:
                full_load = builder.load(pointer, align=1), builder.block
        vector = builder.phi(storage_type)
        vector.add_incoming(*masked_load)
        vector.add_incoming(*full_load)
        return emit_cast_to_float(builder, vector, array.dtype)

    return _VECTOR_TYPE(array, types.intp, types.intp), generate_code


@intrinsic
def store_vector(_: Any, array: Any, index: Any, element_count: Any, vector: Any) -> Any:
    """Store at most `element_count` lanes of `vector` in `array`, starting at `index`."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = emit_vector_pointer(context, builder, array, *args[:2])
        storage_vector = emit_cast_from_float(builder, args[3], array.dtype)
        with emit_partial_vector_branch(builder, args[2]) as (partial_branch, full_branch):
            with partial_branch:
                name, operands = emit_masked_operands(builder, "store", pointer, args[2])
                emit_llvm_call(builder, name, ir.VoidType(), storage_vector, *operands)
            with full_branch:
                builder.store(storage_vector, pointer, align=1)

    return types.none(array, types.intp, types.intp, _VECTOR_TYPE), generate_code


def _define_vector_operation(
    emit_operation: Callable[..., Any], *argument_types: Any, return_type: Any = _VECTOR_TYPE
) -> Any:
    """Return the signature and code generator of an intrinsic that broadcasts scalar arguments."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vectors = map(partial(_emit_as_vector, context, builder), args, argument_types, strict=True)
        return emit_operation(builder, *vectors)

    return return_type(*argument_types), generate_code


def _overload_operator(python_operator: Any, instruction: str) -> None:
    """Compile `python_operator` to the LLVM `instruction` if either operand is a vector."""

    def emit_instruction(builder: Any, lhs: Any, rhs: Any) -> Any:
        # The "contract" flag allows fused multiply-add.
        return getattr(builder, instruction)(lhs, rhs, flags=("contract",))

    operation = intrinsic(lambda _, lhs, rhs: _define_vector_operation(emit_instruction, lhs, rhs))
    extending.overload(python_operator)(
        lambda lhs, rhs: (
            (lambda lhs, rhs: operation(lhs, rhs)) if _VECTOR_TYPE in (lhs, rhs) else None
        )
    )


for _operator_name in ("add", "sub", "mul"):
    _overload_operator(getattr(operator, _operator_name), f"f{_operator_name}")
    _overload_operator(getattr(operator, f"i{_operator_name}"), f"f{_operator_name}")


@intrinsic
def broadcast(_: Any, scalar: Any) -> Any:
    return _define_vector_operation(lambda _, vector: vector, scalar)


@intrinsic
def select_max(_: Any, lhs: Any, rhs: Any) -> Any:
    """Return the elementwise maximum of `lhs` and `rhs`."""

    def emit_max(builder: Any, lhs: Any, rhs: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", lhs, rhs), lhs, rhs)

    return _define_vector_operation(emit_max, lhs, rhs)


@intrinsic
def select_positive(_: Any, x: Any, true_value: Any, false_value: Any) -> Any:
    """Return `true_value` in the lanes where `x` > 0, and `false_value` in the others."""

    def emit_select(builder: Any, x: Any, *operands: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, create_constant(0.0)), *operands)

    return _define_vector_operation(emit_select, x, true_value, false_value)


@intrinsic
def round_to_integers(_: Any, x: Any) -> Any:
    """Round each lane to the nearest integer, and ties to the even one."""
    return _define_vector_operation(
        lambda builder, x: emit_float_vector_call(builder, "rint", x), x
    )


@intrinsic
def reduce_sum(_: Any, x: Any) -> Any:
    def emit_sum(builder: Any, x: Any) -> Any:
        name = f"vector.reduce.fadd.v{LANE_COUNT}f32"
        return emit_llvm_call(builder, name, FLOAT_TYPE, FLOAT_TYPE(-0.0), x, fastmath=("reassoc",))

    return _define_vector_operation(emit_sum, x, return_type=types.float32)


@intrinsic
def reduce_max(_: Any, x: Any) -> Any:
    def emit_max(builder: Any, x: Any) -> Any:
        name = f"vector.reduce.fmax.v{LANE_COUNT}f32"
        return emit_llvm_call(builder, name, FLOAT_TYPE, x, fastmath=("nnan",))

    return _define_vector_operation(emit_max, x, return_type=types.float32)


def _emit_row_pointers(context: Any, builder: Any, array_type: Any, args: Any) -> list[Any]:
    """Emit pointers to `LANE_COUNT` rows of vectors. `args` is (array, index, row stride)."""
    array, index, stride = args
    offsets = (builder.add(index, builder.mul(stride, stride.type(i))) for i in range(LANE_COUNT))
    return [emit_vector_pointer(context, builder, array_type, array, offset) for offset in offsets]


@intrinsic
def reduce_row_sums(_: Any, array: Any, index: Any) -> Any:
    """Return the row sums of the [LANE_COUNT, LANE_COUNT] matrix at `index` of `array`.

    This takes a third of the time of calling `reduce_sum` on each row.
    """

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointers = _emit_row_pointers(context, builder, array, (*args, args[1].type(LANE_COUNT)))
        vectors = [builder.load(pointer, align=1) for pointer in pointers]
        while distance := len(vectors) // 2:
            vectors = [
                builder.fadd(
                    *emit_lane_exchange(builder, vectors[i], vectors[i + distance], distance)
                )
                for i in range(distance)
            ]
        return vectors[0]

    return _VECTOR_TYPE(array, types.intp), generate_code


@intrinsic
def transpose_tile(
    _: Any, x: Any, index: Any, stride: Any, out: Any, out_index: Any, out_stride: Any
) -> Any:
    """Transpose the [LANE_COUNT, LANE_COUNT] matrix at `index` of `x` to `out_index` of `out`."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointers = _emit_row_pointers(context, builder, x, args[:3])
        vectors, distance = [builder.load(pointer, align=1) for pointer in pointers], LANE_COUNT
        while distance := distance // 2:
            for i in range(LANE_COUNT):
                if not i & distance:
                    vectors[i], vectors[i + distance] = emit_lane_exchange(
                        builder, vectors[i], vectors[i + distance], distance
                    )
        out_pointers = _emit_row_pointers(context, builder, out, args[3:])
        for vector, pointer in zip(vectors, out_pointers, strict=True):
            builder.store(vector, pointer, align=1)

    return types.none(x, types.intp, types.intp, out, types.intp, types.intp), generate_code


@intrinsic
def prefetch_cache_line(_: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line that holds element `index` of `array` into the L2 cache."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = emit_element_pointer(context, builder, array, args[0], args[1], ir.IntType(8))
        # The constants mean: read access, L2 locality, data cache.
        emit_llvm_call(
            builder, "prefetch.p0", ir.VoidType(), pointer, INT_TYPE(0), INT_TYPE(2), INT_TYPE(1)
        )

    return types.none(array, types.intp), generate_code


@intrinsic
def compute_exp(_: Any, x: Any) -> Any:
    """Compute exp(x) to float32 precision, for x <= 0.

    The result is 0 for x < -60, so that later multiplications produce no subnormal numbers.
    """

    def emit_exp(builder: Any, x: Any) -> Any:
        emit_call = partial(emit_float_vector_call, builder)
        is_underflow = builder.fcmp_ordered("<", x, create_constant(-60.0))
        x = builder.select(is_underflow, create_constant(0.0), x)
        # exp(x) = 2**exponent * exp(remainder), with a Taylor polynomial for the second factor.
        exponent = emit_call("rint", builder.fmul(x, create_constant(1.442695041)))
        remainder = emit_call("fmuladd", exponent, create_constant(-0.6931471806), x)
        polynomial = create_constant(1 / 720)
        for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
            polynomial = emit_call("fmuladd", polynomial, remainder, create_constant(coefficient))
        power_bits = builder.shl(
            builder.add(builder.fptosi(exponent, INT_VECTOR_TYPE), create_constant(127)),
            create_constant(23),
        )
        exponential = builder.fmul(polynomial, builder.bitcast(power_bits, FLOAT_VECTOR_TYPE))
        return builder.select(is_underflow, create_constant(0.0), exponential)

    return _define_vector_operation(emit_exp, x)


@intrinsic
def mask_tail(_: Any, element_count: Any, x: Any, fill_value: Any) -> Any:
    """Keep the first `element_count` lanes of `x`, and set the others to `fill_value`."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        fill_vector = _emit_as_vector(context, builder, args[2], fill_value)
        return builder.select(emit_lane_mask(builder, args[0]), args[1], fill_vector)

    return _VECTOR_TYPE(types.intp, _VECTOR_TYPE, fill_value), generate_code


@intrinsic
def compute_dropout_factors(_: Any, seed: Any, index: Any, dropout_rate: Any) -> Any:
    """Return 0 or 1 / (1 - `dropout_rate`) for each of the elements that start at `index`.

    The factors are a hash of `seed + index`, so the backward pass can recompute them.
    """

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        counter = builder.trunc(builder.add(args[0], args[1]), INT_TYPE)
        bits = builder.add(emit_broadcast(builder, counter), LANE_INDICES)
        # Wellons's lowbias32 hash, without its final xorshift.
        for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B - 2**32)):
            bits = builder.mul(
                builder.xor(bits, builder.lshr(bits, create_constant(shift))),
                create_constant(multiplier),
            )
        samples = builder.sitofp(builder.lshr(bits, create_constant(8)), FLOAT_VECTOR_TYPE)
        threshold = emit_broadcast(builder, builder.fmul(args[2], FLOAT_TYPE(2**24)))
        scale = emit_broadcast(
            builder, builder.fdiv(FLOAT_TYPE(1), builder.fsub(FLOAT_TYPE(1), args[2]))
        )
        return builder.select(
            builder.fcmp_ordered("<", samples, threshold), create_constant(0.0), scale
        )

    return _VECTOR_TYPE(types.intp, types.intp, types.float32), generate_code
