"""The vector types and the LLVM IR emitters that the SIMD intrinsics are built from."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

CPU_FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
"""The LLVM features that Numba compiles for, such as "+avx2". They are part of its cache key."""

LANE_COUNT = 16 if "+avx512bw" in CPU_FEATURES else 8
"""The float32 lanes of an x86 vector register. Wider vectors would spill from the registers."""

FLOAT_TYPE, INT_TYPE = ir.FloatType(), ir.IntType(32)
FLOAT_VECTOR_TYPE = ir.VectorType(FLOAT_TYPE, LANE_COUNT)
INT_VECTOR_TYPE = ir.VectorType(INT_TYPE, LANE_COUNT)
LANE_INDICES = ir.Constant(INT_VECTOR_TYPE, list(range(LANE_COUNT)))


def create_constant(value: float) -> Any:
    """Return a vector with `value` in every lane: int32 for an `int`, and otherwise float32."""
    vector_type = INT_VECTOR_TYPE if isinstance(value, int) else FLOAT_VECTOR_TYPE
    return ir.Constant(vector_type, [value] * LANE_COUNT)


def emit_llvm_call(builder: Any, name: str, return_type: Any, *args: Any, **kwargs: Any) -> Any:
    """Emit a call to the intrinsic `llvm.<name>`, declaring it if necessary."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in args])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}")
    return builder.call(function, args, **kwargs)


def emit_float_vector_call(builder: Any, name: str, *args: Any) -> Any:
    """Emit a call to the float32 vector overload of the intrinsic `llvm.<name>`."""
    return emit_llvm_call(builder, f"{name}.v{LANE_COUNT}f32", FLOAT_VECTOR_TYPE, *args)


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    zeros = ir.Constant(ir.VectorType(scalar.type, LANE_COUNT), None)
    vector = builder.insert_element(zeros, scalar, INT_TYPE(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(INT_VECTOR_TYPE, None))


def emit_lane_exchange(builder: Any, lhs: Any, rhs: Any, distance: int) -> tuple[Any, Any]:
    """Emit one stage of a transposition: swap lane i + `distance` of `lhs` with lane i of `rhs`.

    `distance` is a power of two, and i is each lane index in which that bit is 0.
    """
    lanes = [i - distance + LANE_COUNT if i & distance else i for i in range(LANE_COUNT)]
    return (
        builder.shuffle_vector(lhs, rhs, INT_VECTOR_TYPE(lanes)),
        builder.shuffle_vector(lhs, rhs, INT_VECTOR_TYPE([lane + distance for lane in lanes])),
    )


def emit_element_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, pointee_type: Any
) -> Any:
    """Emit the address of flat element `index` of `array`, as a pointer to `pointee_type`."""
    data_pointer = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data_pointer, [index]), pointee_type.as_pointer())


def emit_vector_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """Emit a pointer to the `LANE_COUNT` elements of `array` that start at flat `index`."""
    assert array_type.layout == "C"
    vector_type = ir.VectorType(context.get_data_type(array_type.dtype), LANE_COUNT)
    return emit_element_pointer(context, builder, array_type, array, index, vector_type)


def emit_lane_mask(builder: Any, element_count: Any) -> Any:
    """Emit a mask that is true in the first `element_count` lanes."""
    upper_bound = emit_broadcast(builder, builder.trunc(element_count, INT_TYPE))
    return builder.icmp_signed("<", LANE_INDICES, upper_bound)


def emit_masked_operands(
    builder: Any, operation: str, pointer: Any, element_count: Any
) -> tuple[str, list[Any]]:
    """Return the name of the masked "load" or "store" and its pointer, alignment and mask."""
    element_type = pointer.type.pointee.element
    type_name = "f32" if element_type == FLOAT_TYPE else str(element_type)
    operands = [pointer, INT_TYPE(1), emit_lane_mask(builder, element_count)]
    return f"masked.{operation}.v{LANE_COUNT}{type_name}.p0", operands


def emit_partial_vector_branch(builder: Any, element_count: Any) -> Any:
    """Emit an if-else on `element_count < LANE_COUNT`.

    Masked memory access is slow on some processors, so only the tail of a row uses it.
    """
    is_partial = builder.icmp_signed("<", element_count, element_count.type(LANE_COUNT))
    return builder.if_else(is_partial, likely=False)


def emit_cast_to_float(builder: Any, vector: Any, dtype: Any) -> Any:
    """Convert `vector` from the storage type `dtype` to float32. int16 holds bfloat16 bits."""
    if dtype == types.int16:
        bits = builder.shl(builder.zext(vector, INT_VECTOR_TYPE), create_constant(16))
        return builder.bitcast(bits, FLOAT_VECTOR_TYPE)
    return builder.sitofp(vector, FLOAT_VECTOR_TYPE) if dtype == types.int32 else vector


def emit_cast_from_float(builder: Any, vector: Any, dtype: Any) -> Any:
    """Convert `vector` to the storage type `dtype`. bfloat16 rounds half to even, as in PyTorch."""
    if dtype == types.uint8:
        integers = builder.fptosi(vector, INT_VECTOR_TYPE)
        return builder.trunc(integers, ir.VectorType(ir.IntType(8), LANE_COUNT))
    if dtype != types.int16:
        return vector
    bits = builder.bitcast(vector, INT_VECTOR_TYPE)
    parity_bit = builder.and_(builder.lshr(bits, create_constant(16)), create_constant(1))
    biased_bits = builder.add(builder.add(bits, create_constant(0x7FFF)), parity_bit)
    return builder.trunc(
        builder.lshr(biased_bits, create_constant(16)), ir.VectorType(ir.IntType(16), LANE_COUNT)
    )
