"""The rasteriser's innermost step, on eight samples at once.

A triangle's rows are too short for the compiler to vectorise their loop, so this one is spelled out in LLVM's
portable vectors.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8


def _cover(
    _: Any,
    nearest: Any,
    seen: Any,
    start: Any,
    face: Any,
    column: Any,
    stop: Any,
    xs: Any,
    ys: Any,
    nears: Any,
) -> Any:
    """Draw `face` on the samples from index `start` of two flat arrays, where it is inside and nearer.

    The samples' x runs from `column` up to `stop`. The corners have `xs`, `ys` measured from the samples'
    row, and `nears`, their nearness over twice the area, which must be positive.
    """

    def generate(context: Any, code: ir.IRBuilder, signature: Any, values: Any) -> None:
        start, face, column, stop, *corners = values[2:]

        def spread(value: ir.Value) -> ir.Value:
            lanes = ir.VectorType(value.type, LANES)(None)
            first = code.insert_element(lanes, value, ir.IntType(32)(0))
            return code.shuffle_vector(first, lanes, ir.VectorType(ir.IntType(32), LANES)(None))

        def address(argument: int, like: ir.Value) -> ir.Value:
            data = context.make_array(signature.args[argument])(context, code, values[argument]).data
            return code.bitcast(code.gep(data, [start]), like.type.as_pointer())

        xs, ys, nears = ([spread(value) for value in _three(code, corner)] for corner in corners)
        x = code.fadd(spread(column), xs[0].type([float(lane) for lane in range(LANES)]))
        xs, zero = [code.fsub(corner, x) for corner in xs], x.type(None)
        wins, near = code.fcmp_ordered("<", x, spread(stop)), zero
        for a, b, c in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            # Two triangles compute their shared edge with the same products, so no sample falls between.
            share = code.fsub(code.fmul(ys[b], xs[c]), code.fmul(ys[c], xs[b]))
            wins = code.and_(wins, code.fcmp_ordered(">=", share, zero))
            near = code.fadd(near, code.fmul(share, nears[a]))
        wins = code.and_(wins, code.fcmp_ordered(">", near, code.load(address(0, near), align=4)))
        for argument, new in enumerate((near, spread(face))):
            place = address(argument, new)
            code.store(code.select(wins, new, code.load(place, align=4)), place, align=4)

    single, corners = types.float32, types.UniTuple(types.float32, 3)
    return types.void(nearest, seen, types.intp, types.int32, single, single, *[corners] * 3), generate


def _three(code: ir.IRBuilder, values: ir.Value) -> list[ir.Value]:
    return [code.extract_value(values, index) for index in range(3)]


cover: Any = intrinsic(_cover)
