"""The shapes that a user gives to a model's inputs, checked against those that it declares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from tosa_py.frontends.source import ModelError
from tosa_py.ir.types import Shape

#: By an input's index or name.
Shapes: TypeAlias = Mapping[Any, Sequence[int]]

_LARGEST = 2**31 - 1


class Input(NamedTuple):
    name: str
    #: None for an open size, or in place of all if the rank is open too.
    sizes: Sequence[int | None] | None


def given_shapes(inputs: Sequence[Input], shapes: Shapes | None) -> dict[int, Shape]:
    """By index. A string is a name, or else an index, since a command line has only strings."""
    if not isinstance(shapes, Mapping | None):
        raise ModelError("`shapes` must be a mapping, such as {0: (1, 3, 224, 224)}")
    found: dict[int, Shape] = {}
    for key, sizes in (shapes or {}).items():
        index = _index_of(key, inputs)
        shape = _fitted(inputs[index], sizes)
        if found.setdefault(index, shape) != shape:
            raise ModelError(
                f"input '{inputs[index].name}' is given two shapes, {written(found[index])} and "
                f"{written(shape)}"
            )
    return found


def checked_size(size: object, what: str) -> int:
    if not isinstance(size, Integral) or isinstance(size, bool) or not 0 < int(size) <= _LARGEST:
        raise ModelError(f"{what} must be from 1 to {_LARGEST}, not {size!r}")
    return int(size)


def written(sizes: Sequence[int | None], open_size: str = "?") -> str:
    return "x".join(open_size if size is None else str(size) for size in sizes) or "a scalar"


def _index_of(key: object, inputs: Sequence[Input]) -> int:
    for keys in ([each.name for each in inputs], range(len(inputs)), map(str, range(len(inputs)))):
        for index, known in enumerate(keys):
            if known == key:
                return index
    listed = ", ".join(f"{index} ('{each.name}')" for index, each in enumerate(inputs))
    raise ModelError(f"the model has no input {key!r}; it has {listed or 'none'}")


def _fitted(declared: Input, sizes: object) -> Shape:
    name, known = declared
    if isinstance(sizes, str | bytes) or not isinstance(sizes, Iterable):
        raise ModelError(f"the shape of input '{name}' must be a sequence of sizes, not {sizes!r}")
    shape = tuple(checked_size(size, f"each size of input '{name}'") for size in sizes)
    if known is None:
        return shape
    misfit = f"input '{name}' is {written(known)}, so it cannot be {written(shape)}"
    if len(shape) != len(known):
        raise ModelError(f"{misfit}: its rank is {len(known)}, not {len(shape)}")
    for axis, (size, fixed) in enumerate(zip(shape, known, strict=True)):
        if fixed not in (None, size):
            raise ModelError(f"{misfit}: the model fixes axis {axis} at {fixed}")
    return shape
