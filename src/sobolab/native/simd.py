"""A 128-byte SIMD vector type for kernels: 16 float64 or 32 float32 lanes held in registers.

numba vectorises long loops, but not short ones over a node's neighbours or a leaf's points. These
intrinsics emit vector instructions explicitly, and LLVM lowers them for the host CPU. Offsets count
elements from the start of a C-ordered array, and are not bounds-checked.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from sobolab.checks import Array

VECTOR_BYTES = 128
LANE_COUNT, NARROW_LANE_COUNT = VECTOR_BYTES // 8, 4

# Callers omit the first argument (the typing context), which numba's annotation does not express.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def allocate_aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Return zeros aligned to a cache line, since a load that crosses two lines costs double."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:byte_count].view(dtype).reshape(shape)


class SimdVector(types.Type):
    def __init__(self, dtype: types.Float, lane_count: int | None = None) -> None:
        self.dtype, self.lane_count = dtype, lane_count or 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"SimdVector({dtype}, {self.lane_count})")

    def get_llvm_type(self) -> ir.VectorType:
        element = ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType()
        return ir.VectorType(element, self.lane_count)


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: SimdVector) -> None:
        super().__init__(manager, vector_type, vector_type.get_llvm_type())


def _emit_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _emit_broadcast(builder: Any, value: Any, lane_count: int) -> Any:
    zeros = ir.Constant(ir.VectorType(value.type, lane_count), None)
    inserted = builder.insert_element(zeros, value, cgutils.int32_t(0))
    shuffle_mask = ir.Constant(ir.VectorType(cgutils.int32_t, lane_count), None)
    return builder.shuffle_vector(inserted, zeros, shuffle_mask)


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _emit_address(context, builder, signature, arguments)
    vector_type = signature.return_type.get_llvm_type()
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=4)


@intrinsic
def load_vector(_: Any, array: Any, offset: Any) -> Any:
    return SimdVector(array.dtype)(array, types.intp), _emit_load


@intrinsic
def load_narrow_vector(_: Any, array: Any, offset: Any) -> Any:
    """Load `NARROW_LANE_COUNT` lanes, for working sets that exceed the cache at full width."""
    return SimdVector(array.dtype, NARROW_LANE_COUNT)(array, types.intp), _emit_load


@intrinsic
def store_vector(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), 4)

    return types.void(array, types.intp, SimdVector(array.dtype, vector.lane_count)), emit_code


@intrinsic
def broadcast_scalar(_: Any, prototype: Any, value: Any) -> Any:
    """Return `value` in every lane, with the dtype of the array or vector `prototype`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_broadcast(builder, arguments[1], SimdVector(prototype.dtype).lane_count)

    return SimdVector(prototype.dtype)(prototype, prototype.dtype), emit_code


@intrinsic
def store_masked_indices(_: Any, array: Any, offset: Any, base_index: Any, mask: Any) -> Any:
    """Store base_index + lane contiguously in a uint32 array, for each lane set in `mask`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        indices = _emit_broadcast(builder, arguments[2], LANE_COUNT)
        indices = builder.add(indices, ir.Constant(indices.type, list(range(LANE_COUNT))))
        lane_mask = builder.bitcast(arguments[3], ir.VectorType(ir.IntType(1), LANE_COUNT))
        operands = [indices, _emit_address(context, builder, signature, arguments), lane_mask]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        name = f"llvm.masked.compressstore.v{LANE_COUNT}i32"
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), operands)

    return types.void(array, types.intp, types.uint32, types.uint16), emit_code


@intrinsic
def add_masked(_: Any, mask: Any, vector: Any, value: Any) -> Any:
    """Add the scalar `value` to the lanes of a float64 `vector` that are set in `mask`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane_mask = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), LANE_COUNT))
        sums = builder.fadd(arguments[1], _emit_broadcast(builder, arguments[2], LANE_COUNT))
        return builder.select(lane_mask, sums, arguments[1])

    return vector(types.uint16, SimdVector(types.float64), types.float64), emit_code


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane_indices = map(cgutils.int32_t, range(len(arguments[0].type)))
        return reduce(
            builder.fadd, [builder.extract_element(arguments[0], index) for index in lane_indices]
        )

    return vector.dtype(vector), emit_code


@intrinsic
def count_set_bits(_: Any, mask: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.intp(types.intp), emit_code


@intrinsic
def find_first_set_bit(_: Any, mask: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.intp(types.intp), emit_code


def _make_binary_emitter(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Return a code generator for `vector op vector` and `vector op scalar`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (left, right), (a, b) = signature.args, arguments
        if right != left:
            b = _emit_broadcast(builder, context.cast(builder, b, right, left.dtype), len(a.type))
        result = instruction(builder, a, b)
        if signature.return_type == left:
            return result
        return builder.zext(builder.bitcast(result, ir.IntType(len(a.type))), cgutils.intp_t)

    return emit_code


def _make_lanewise_intrinsic(instruction: Callable[..., Any], returns_mask: bool = False) -> Any:
    @intrinsic
    def apply_instruction(_: Any, left: Any, right: Any) -> Any:
        return_type = types.intp if returns_mask else left
        return return_type(left, right), _make_binary_emitter(instruction)

    return apply_instruction


def _register_operator(operator_function: Any, instruction: Callable[..., Any]) -> None:
    @type_callable(operator_function)
    def make_typer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, SimdVector) else None

    for right in (SimdVector, types.Number):
        lower_builtin(operator_function, SimdVector, right)(_make_binary_emitter(instruction))


minimum = _make_lanewise_intrinsic(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
)
maximum = _make_lanewise_intrinsic(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
# Comparisons return a bit mask with lane 0 as the lowest bit. The bit of a NaN lane is 0.
compare_less = _make_lanewise_intrinsic(
    lambda builder, a, b: builder.fcmp_ordered("<", a, b), returns_mask=True
)
compare_less_equal = _make_lanewise_intrinsic(
    lambda builder, a, b: builder.fcmp_ordered("<=", a, b), returns_mask=True
)
_register_operator(operator.add, ir.IRBuilder.fadd)
_register_operator(operator.sub, ir.IRBuilder.fsub)
_register_operator(operator.mul, ir.IRBuilder.fmul)
_register_operator(operator.truediv, ir.IRBuilder.fdiv)
