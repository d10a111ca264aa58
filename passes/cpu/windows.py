"""The window of a convolution or pool, and staging: a tile's copy of the rows that it reads.

The copy is padded and has the type that the dot-product step takes, so inner loops test nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.cpu.code import Buffer, Code, Index
from tosa_py.passes.cpu.cpus import Dot
from tosa_py.passes.cpu.tensors import dims
from tosa_py.rewrite.site import Decline

#: A tile's staged rows should stay in the second-level cache, beside its weights.
STAGED_BYTES = 160 << 10
# The last step of a run may read up to three elements past it, which meet weights of 0.
_SLACK = 4


@dataclass(frozen=True)
class Window:
    """Each pair is (down, across)."""

    batch: int
    size: tuple[int, ...]
    channels: int
    result: tuple[int, ...]
    kernel: tuple[int, ...] = (1, 1)
    stride: tuple[int, ...] = (1, 1)
    dilation: tuple[int, ...] = (1, 1)
    before: tuple[int, ...] = (0, 0)

    @classmethod
    def of(cls, op: Op, kernel: tuple[int, ...]) -> Window:
        (batch, *size, channels), result = dims(op.operands[0]), dims(op.result)
        if result[0] != batch:
            raise Decline("its result has another batch than its input")
        dilation = ints_attr(op, "dilation") if "dilation" in op.attributes else (1, 1)
        stride, before = ints_attr(op, "stride"), ints_attr(op, "pad")[::2]
        return cls(batch, tuple(size), channels, result[1:3], kernel, stride, dilation, before)

    @classmethod
    def of_rows(cls, batch: int, rows: int, channels: int) -> Window:
        return cls(batch, (rows, 1), channels, (rows, 1))

    def span(self, axis: int, outputs: int) -> int:
        """How many rows or columns, padding included, so many outputs read."""
        return (outputs - 1) * self.stride[axis] + (self.kernel[axis] - 1) * self.dilation[axis] + 1

    @property
    def row_length(self) -> int:
        return self.span(1, self.result[1]) * self.channels

    def staged_size(self, band: int) -> int:
        return self.span(0, band) * self.row_length + _SLACK


@dataclass(frozen=True)
class Encoding:
    """How an element is staged."""

    element: str
    padding: float
    convert: Callable[[Code, Value], Value] = lambda code, vector: vector


def unsigned_bytes(zero_point: int) -> Encoding:
    """x + 128, which is x with its sign bit flipped."""
    return Encoding("i8", zero_point ^ -128, lambda code, x: code.same("arith.xori", x, -128))


def encoding_for(dot: Dot, zero_point: int) -> Encoding:
    if dot.element == "i8":
        return unsigned_bytes(zero_point)
    if dot.element == "f32":
        return Encoding("f32", 0.0)
    return Encoding(
        "i16", 0, lambda code, x: code.same("arith.subi", code.resize(x, "i16"), zero_point)
    )


def stage(
    code: Code,
    source: Buffer,
    window: Window,
    encoding: Encoding,
    place: tuple[Index, Index],
    band: int,
) -> Buffer:
    """What `band` rows of the result read. `place` is their image and the first of them.

    If the window has more channels than the source, each of the source's is repeated.
    """
    (image, top), (height, width), length = place, window.size, window.row_length
    staged = Buffer(encoding.element, window.staged_size(band), is_scratch=True)
    repeats = window.batch * height * width * window.channels // source.size
    left = min(window.before[1] * window.channels, length)
    inside = min(width * window.channels, length - left)

    def fill(start: Index | int, size: int) -> None:
        if lanes := min(size, 32):
            with code.chunks(size, lanes) as at:
                padding = code.constant(encoding.padding, encoding.element, lanes)
                code.store(padding, staged, at + start)

    with code.loop(window.span(0, band)) as row:
        y, start = top * window.stride[0] + row - window.before[0], row * length

        def copy() -> None:
            fill(start, left)
            first = (image * height + y) * (width * window.channels // repeats)
            if lanes := min(inside // repeats, 32 if inside >= 64 else 16):
                with code.chunks(inside // repeats, lanes) as at:
                    vector = encoding.convert(code, code.load(source, first + at, lanes))
                    if repeats > 1:
                        picks = (each // repeats for each in range(lanes * repeats))
                        vector = code.shuffle(vector, vector, picks)
                    code.store(vector, staged, start + at * repeats + left)
            fill(start + (left + inside), length - left - inside)

        if window.before[0] or window.span(0, window.result[0]) > height:
            code.branch(y.below(height), copy, lambda: fill(start, length))
        else:
            copy()
    fill(staged.size - _SLACK, _SLACK)
    return staged
