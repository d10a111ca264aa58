"""Give each open dimension of an ONNX model's inputs a size."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import onnx

from tosa_py.frontends.shapes import Input, Shapes, checked_size, given_shapes, written
from tosa_py.frontends.source import ModelError
from tosa_py.ir.types import Shape


class _OpenDim(NamedTuple):
    input: int
    axis: int
    #: Its input and axis, as in `image:0`.
    place: str
    #: Empty if it has none.
    name: str
    proto: Any

    @property
    def is_named(self) -> bool:
        """A name such as `?` does not say that two dimensions are equal."""
        return any(map(str.isalnum, self.name))


def fix_sizes(graph: onnx.GraphProto, dims: Mapping[str, int], shapes: Shapes | None) -> None:
    """A size that a shape gives to a named dimension also goes to other inputs with that name."""
    given = given_shapes([_declared(each) for each in graph.input], shapes)
    for index, each in enumerate(graph.input):
        if not each.type.tensor_type.HasField("shape"):
            _give_rank(each, index, given.get(index))
    open_dims = list(_open_dims(graph))
    by_name = defaultdict(set)
    for dim in open_dims:
        if dim.input in given:
            dim.proto.dim_value = given[dim.input][dim.axis]
            by_name[dim.name].add(dim.proto.dim_value)
    for name, size in dims.items():
        _set(name, size, open_dims)
    for dim in open_dims:
        if dim.proto.dim_value <= 0 and dim.is_named and len(by_name[dim.name]) == 1:
            (dim.proto.dim_value,) = by_name[dim.name]
    if left := list(_open_dims(graph)):
        raise ModelError(f"TOSA needs fixed sizes; give them with {_way_out(graph, left)}")


def _declared(value: onnx.ValueInfoProto) -> Input:
    if not value.type.HasField("tensor_type"):
        raise ModelError(f"input '{value.name}' is not a tensor")
    tensor = value.type.tensor_type
    sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim]
    return Input(value.name, sizes if tensor.HasField("shape") else None)


def _give_rank(value: onnx.ValueInfoProto, index: int, shape: Shape | None) -> None:
    if shape is None:
        raise ModelError(
            f"input '{value.name}' is not a tensor of known rank; give its shape, as in "
            f"--shape {index}=1x3x224x224, or `shapes` in Python"
        )
    value.type.CopyFrom(onnx.helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape))


def _open_dims(graph: onnx.GraphProto) -> Iterator[_OpenDim]:
    for index, each in enumerate(graph.input):
        for axis, dim in enumerate(each.type.tensor_type.shape.dim):
            if dim.dim_value <= 0:
                yield _OpenDim(index, axis, f"{each.name}:{axis}", dim.dim_param, dim)


def _set(name: str, size: object, open_dims: list[_OpenDim]) -> None:
    matches = [dim for dim in open_dims if name and name in (dim.name, dim.place)]
    if not matches:
        names = ", ".join(dict.fromkeys(x.name if x.is_named else x.place for x in open_dims))
        known = f"they have {names}" if names else "their sizes are all fixed"
        raise ModelError(f"the inputs have no dimension named '{name}'; {known}")
    size = checked_size(size, f"the size of '{name}'")
    for dim in matches:
        if dim.proto.dim_value > 0 and dim.proto.dim_value != size:
            raise ModelError(
                f"{name}={size} contradicts the size {dim.proto.dim_value} that is also given to "
                f"{dim.place}; give each size once"
            )
        dim.proto.dim_value = size


def _way_out(graph: onnx.GraphProto, left: list[_OpenDim]) -> str:
    """Names will do only if they tell the dimensions of each input apart."""
    if len({(dim.input, dim.name) for dim in left if dim.is_named}) == len(left):
        names = dict.fromkeys(dim.name for dim in left)
        flags = (f"--dim {shlex.quote(f'{name}=SIZE')}" for name in names)
        return f"{' '.join(flags)}, or `dims` in Python"
    flags = (
        f"--shape {_key(graph, index)}={written(_declared(graph.input[index]).sizes or (), 'SIZE')}"
        for index in dict.fromkeys(dim.input for dim in left)
    )
    return f"{' '.join(flags)}, or `shapes` in Python"


def _key(graph: onnx.GraphProto, index: int) -> str:
    """Its index, unless that is the name of an input."""
    is_taken = any(each.name == str(index) for each in graph.input)
    return shlex.quote(graph.input[index].name) if is_taken else str(index)
