"""What a frontend tells the shared layers about the model that it imports.

While a model is imported, each op is located at the index of its source node, since one line of
Python can make many nodes. `relocate` then puts the user's own places in.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from tosa_py.errors import Position
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import move_locations
from tosa_py.ir.handles import Op

_NODES = "<node>"


class SourceNode(NamedTuple):
    #: As the user knows it, such as `Gemm` or `aten.add`.
    kind: str
    position: Position


class Traced(NamedTuple):
    """One result of a source node."""

    array: Array
    #: For a node that rounds to a grid, such as a quantize: ties may fall this far apart.
    step: float = 0
    #: How far the source's own shortcuts may move any element, beyond the tolerance of its type.
    error: float = 0


class ModelError(Exception):
    """A fault in the model, at the node of this name if there is one."""

    def __init__(self, message: str, node: str | None = None) -> None:
        super().__init__(message)
        self.node = node


class Rejected(Exception):
    """The source does not run on these inputs, or leaves its result for them undefined."""


class Source(Protocol):
    """The model in its own framework. It takes and gives arrays as `main` does, but unsigned."""

    #: Such as "PyTorch".
    framework: str
    #: The model as a whole.
    position: Position

    @property
    def nodes(self) -> Sequence[SourceNode]:
        """In the order in which they run."""

    @property
    def examples(self) -> Sequence[Array] | None: ...

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """The results, or `Rejected`. It must not change the inputs."""

    def trace(self, inputs: Sequence[Array]) -> Mapping[int, Sequence[Traced]]:
        """The results of each node, by its index, or `Rejected`. Only needed if results differ."""


def other_sign(bytes_: Array) -> Array:
    """An int8 as the uint8 that is more by 128, or the other way round."""
    flipped = np.asarray(bytes_.view(np.uint8) ^ np.uint8(128))
    return flipped.view(np.int8) if bytes_.dtype == np.uint8 else flipped


def largest(array: Array) -> float:
    """The greatest finite magnitude."""
    sizes = np.abs(array.astype(np.float32))
    return float(sizes.max(initial=0, where=np.isfinite(sizes)))


def place(file: str, node: str | None) -> Position:
    """A node is written as linkers write an archive's member: model.onnx(/stem/Conv)."""
    return Position(file if node is None else f"{file}({node})")


def node_place(index: int) -> Position:
    return Position(_NODES, index + 1)


def node_index(place: Position | None) -> int | None:
    return place.line - 1 if place is not None and place.file == _NODES else None


def users_place(source: Source, place: Position | None) -> Position:
    index = node_index(place)
    return source.position if index is None else source.nodes[index].position


def relocate(module: Op, source: Source) -> None:
    move_locations(module, partial(users_place, source))
