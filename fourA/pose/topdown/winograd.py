"""HRNet's residual blocks on a processor, by Winograd's F(4x4, 3x3): a quarter of the multiplications.

A 6x6 tile d and a 3x3 filter g give 4x4 outputs as A [(G g G') * (B d B')] A' (Lavin and Gray, 2016). Summed
over channels, each of the 36 places of the middle product is a matrix product. PyTorch has only the direct
convolution, and the compiler will not keep a matrix product in registers, so the inner steps are spelled out
in LLVM's portable vectors.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from jaxtyping import Float32
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

LANES = 16
"""Channels in a vector."""
_TILES = 6
_SPANS = (3, 2, 1) if "+avx512f" in codegen.get_host_cpu_features() else (1,)
"""The registers hold the sums of `_TILES` tiles for one of these numbers of vectors."""
_GROUP = _TILES * LANES
"""Floats in the innermost two axes of transformed tiles: (group of tiles, vector, 36, tile, lane)."""

# These points round several times less than the usual 0, 1, -1, 2, -2. The last row is the point at infinity.
_POINTS = np.array([0, 0.625, -0.625, 1.5, -1.5])
_G, _A, _B = (np.vstack([np.vander(_POINTS, n, increasing=True), np.eye(n)[-1]]) for n in (3, 4, 6))
_A, _B = _A.T, np.linalg.inv(_B).T.round(12)

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def transform_filters(
    filters: Float32[np.ndarray, "outputs inputs 3 3"],
) -> Float32[np.ndarray, "36 panels inputs span"]:
    """A convolution's weights, in the order that `residual_blocks` reads them."""
    span = next(count * LANES for count in _SPANS if len(filters) % (count * LANES) == 0)
    taps = filters.reshape(-1, span, filters.shape[1], 9).transpose(3, 0, 2, 1)
    transformed = _zeros(36, *taps.shape[1:])
    transformed[:] = np.tensordot(np.kron(_G, _G), taps, 1)
    return transformed


class _Code:
    """Writes vector instructions. An address is that of a float, and steps count floats."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def at(self, address: ir.Value, *steps: ir.Value | int) -> ir.Value:
        for step in steps:
            address = self.builder.gep(address, [cgutils.intp_t(step) if isinstance(step, int) else step])
        return address

    def load(self, address: ir.Value) -> ir.Value:
        return self.builder.load(self.builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    def store(self, vector: ir.Value, address: ir.Value) -> None:
        self.builder.store(vector, self.builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    def prefetch(self, address: ir.Value) -> None:
        arguments = [self.builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0"), arguments
        )

    def spread(self, number: ir.Value) -> ir.Value:
        first = self.builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    def add_product(self, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        fused = ["contract", "nsz"]
        return self.builder.fadd(total, self.builder.fmul(left, right, flags=fused), flags=fused)

    def sandwich(self, matrix: np.ndarray, tile: list[ir.Value]) -> list[ir.Value]:
        """matrix @ tile @ matrix.T, for a tile given row by row."""

        def mix(weights: np.ndarray, vectors: list[ir.Value]) -> ir.Value:
            total = _VECTOR(None)
            for place in np.flatnonzero(weights):
                total = self.add_product(total, _VECTOR([float(weights[place])] * LANES), vectors[place])
            return total

        across = [mix(weights, tile[row : row + 6]) for row in range(0, 36, 6) for weights in matrix]
        return [mix(weights, across[x :: len(matrix)]) for weights in matrix for x in range(len(matrix))]

    def pixels(self, corner: ir.Value, side: int, row: ir.Value, column: ir.Value) -> list[ir.Value]:
        return [self.at(corner, *[row] * y, *[column] * x) for y in range(side) for x in range(side)]


def _step(write: Callable[..., None]) -> Any:
    """Make `write` callable from a kernel with one tuple, in which each (array, index) becomes an address."""

    def declare(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
            code, operands = _Code(builder), cgutils.unpack_tuple(builder, values[0])
            for place, kind in enumerate(arguments):
                if isinstance(kind, types.BaseTuple):
                    array, index = cgutils.unpack_tuple(builder, operands[place])
                    operands[place] = code.at(
                        context.make_array(arguments[place][0])(context, builder, array).data, index
                    )
            write(code, *operands)

        return types.void(arguments), generate

    return intrinsic(declare)


@_step
def _enter(code: _Code, corner: ir.Value, row: ir.Value, column: ir.Value, target: ir.Value) -> None:
    tile = [code.load(pixel) for pixel in code.pixels(corner, 6, row, column)]
    for place, vector in enumerate(code.sandwich(_B, tile)):
        code.store(vector, code.at(target, place * _GROUP))


@_step
def _multiply(code: _Code, span: ir.Value, *operands: ir.Value) -> None:
    for count in _SPANS:
        with code.builder.if_then(code.builder.icmp_signed("==", span, span.type(count))):
            _multiply_panel(code, count, *operands)


def _multiply_panel(
    code: _Code, span: int, tiles: ir.Value, filters: ir.Value, vectors: ir.Value, target: ir.Value
) -> None:
    """One of the 36 places of `_TILES` tiles: from all input `vectors` to `span` vectors of outputs."""
    builder, stride = code.builder, cgutils.intp_t(span * LANES * LANES)
    sums = [[cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(span)] for _ in range(_TILES)]
    with cgutils.for_range(builder, vectors) as loop:
        inputs = code.at(tiles, builder.mul(loop.index, cgutils.intp_t(36 * _GROUP)))
        panel = code.at(filters, builder.mul(loop.index, stride))
        with cgutils.for_range(builder, cgutils.intp_t(LANES)) as lane:
            weights = code.at(panel, builder.mul(lane.index, cgutils.intp_t(span * LANES)))
            for v in range(span):
                # Filters come from main memory, so the next panel is asked for during this one.
                code.prefetch(code.at(weights, v * LANES, builder.mul(vectors, stride)))
            for tile, totals in enumerate(sums):
                value = code.spread(builder.load(code.at(inputs, lane.index, tile * LANES)))
                for v, total in enumerate(totals):
                    weight = code.load(code.at(weights, v * LANES))
                    builder.store(code.add_product(builder.load(total), value, weight), total)
    for tile, v in np.ndindex(_TILES, span):
        code.store(builder.load(sums[tile][v]), code.at(target, tile * LANES + v * 36 * _GROUP))


@_step
def _leave(
    code: _Code,
    sums: ir.Value,
    bias: ir.Value,
    shortcut: ir.Value,
    corner: ir.Value,
    row: ir.Value,
    column: ir.Value,
) -> None:
    """Write ReLU(convolution + bias), with what the pixels held added inside if `shortcut`."""
    builder, zero, bias = code.builder, _VECTOR(None), code.load(bias)
    tile = code.sandwich(_A, [code.load(code.at(sums, place * _GROUP)) for place in range(36)])
    for vector, pixel in zip(tile, code.pixels(corner, 4, row, column), strict=True):
        total = builder.fadd(builder.fadd(vector, bias), builder.select(shortcut, code.load(pixel), zero))
        code.store(builder.select(builder.fcmp_ordered("<", total, zero), zero, total), pixel)


@numba.njit(cache=True, nogil=True)
def _convolve(
    source: np.ndarray,
    filters: np.ndarray,
    bias: np.ndarray,
    shortcut: bool,
    target: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`source` and `target` have a border of one pixel. `tiles` and `sums` are room to work in."""
    height, width, channels = source.shape
    across, row, vectors = width // 4, width * channels, channels // LANES
    count, span = height // 4 * across, filters.shape[-1] // LANES
    for first in range(0, count, len(tiles)):
        taken = min(len(tiles), count - first)
        for tile in range(taken):
            corner = 4 * ((first + tile) // across * row + (first + tile) % across * channels)
            slot = tile // _TILES * vectors * 36 * _GROUP + tile % _TILES * LANES
            for v in range(vectors):
                _enter(((source, corner + v * LANES), row, channels, (tiles, slot + v * 36 * _GROUP)))
        for place in range(36):
            for v in range(0, vectors, span):
                panel = (place * vectors + v) * channels * LANES
                for group in range(-(-taken // _TILES)):
                    slot = (group * vectors * 36 + place) * _GROUP
                    _multiply(
                        (span, (tiles, slot), (filters, panel), vectors, (sums, slot + v * 36 * _GROUP))
                    )
        for tile in range(taken):
            corner = 4 * ((first + tile) // across * row + (first + tile) % across * channels)
            slot = tile // _TILES * vectors * 36 * _GROUP + tile % _TILES * LANES
            for v in range(vectors):
                pixel = (target, corner + row + channels + v * LANES)
                _leave(((sums, slot + v * 36 * _GROUP), (bias, v * LANES), shortcut, pixel, row, channels))


def _zeros(*shape: int) -> Float32[np.ndarray, "..."]:
    """Aligned, so that no vector lies across two cache lines."""
    room = np.zeros(np.prod(shape) + LANES, np.float32)
    return room[-room.ctypes.data // 4 % LANES :][: np.prod(shape)].reshape(shape)


def residual_blocks(
    features: Float32[np.ndarray, "height width channels"],
    filters: list[Float32[np.ndarray, "36 panels channels span"]],
    biases: list[Float32[np.ndarray, " channels"]],
) -> Float32[np.ndarray, "height width channels"]:
    """x = ReLU(x + second(ReLU(first(x)))), for each pair of padded convolutions in turn."""
    height, width, channels = features.shape
    planes = _zeros(2, height + -height % 4 + 2, width + -width % 4 + 2, channels)
    # Small filters stay in the cache beside a few tiles; large ones are read once for many.
    tiles, sums = _zeros(2, 12 if channels <= 64 else 36, 36, channels)
    planes[0, 1 : height + 1, 1 : width + 1] = features
    for index, (weights, bias) in enumerate(zip(filters, biases, strict=True)):
        source, target = planes[index % 2], planes[1 - index % 2]
        _convolve(source, weights, bias, index % 2 == 1, target, tiles, sums)
        # The last tiles reach past the picture, into the next convolution's padding.
        target[height + 1 :] = target[:, width + 1 :] = 0
    return planes[0, 1 : height + 1, 1 : width + 1]
