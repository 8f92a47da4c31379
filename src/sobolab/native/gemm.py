"""BLAS dgemm for kernels. Unlike `np.dot`, it operates in place on array slices."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from sobolab.native.simd import intrinsic

binding.add_symbol(
    "sobolab_dgemm", get_cython_function_address("scipy.linalg.cython_blas", "dgemm")
)


@intrinsic
def gemm(_: Any, a: Any, b: Any, beta: Any, out: Any, is_transposed: Any) -> Any:
    """Set out = beta * out + a @ b, or beta * out + a @ b.T if `is_transposed`.

    The matrices must be slices of C-ordered float64 arrays. This is not checked.
    """

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def emit_pointer(value: Any) -> Any:
            """Return a pointer to `value`, since Fortran takes every argument by reference."""
            return cgutils.alloca_once_value(builder, value)

        def emit_int_pointer(value: Any) -> Any:
            return emit_pointer(builder.trunc(value, cgutils.int32_t))

        def unpack_matrix(index: int) -> tuple[list[Any], list[Any]]:
            """Return the shape of argument `index`, and its data pointer and leading dimension."""
            array = context.make_array(signature.args[index])(context, builder, arguments[index])
            row_bytes = builder.extract_value(array.strides, 0)
            leading_dimension = emit_int_pointer(builder.udiv(row_bytes, row_bytes.type(8)))
            return cgutils.unpack_tuple(builder, array.shape), [array.data, leading_dimension]

        ((_, inner_size), left) = unpack_matrix(0)
        (_, right) = unpack_matrix(1)
        ((row_count, column_count), result) = unpack_matrix(3)
        flag_n, flag_t = (cgutils.int8_t(ord(letter)) for letter in "NT")
        # BLAS is column-major, so it reads each matrix transposed and computes b.T @ a.T.
        transpose_flags = (
            emit_pointer(builder.select(arguments[4], flag_t, flag_n)),
            emit_pointer(flag_n),
        )
        sizes = (
            emit_int_pointer(column_count),
            emit_int_pointer(row_count),
            emit_int_pointer(inner_size),
        )
        alpha_pointer, beta_pointer = emit_pointer(ir.DoubleType()(1)), emit_pointer(arguments[2])
        operands = [*transpose_flags, *sizes, alpha_pointer, *right, *left, beta_pointer, *result]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, "sobolab_dgemm"), operands
        )

    return types.void(a, b, types.float64, out, types.boolean), emit_code
