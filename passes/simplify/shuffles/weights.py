"""Store the channels of a constant in another order, also behind a dequantize."""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.ir import capi
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, data_attribute, is_splat, raw_attribute, read_raw
from tosa_py.ir.graph import has_one_use, operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.resources import resource_name
from tosa_py.ir.types import byte_size, element_of, quantized_axis
from tosa_py.passes.simplify.shuffles.channels import RESULT, Channels, index_over, plain_shape
from tosa_py.passes.simplify.storage import Store

# A Q and a DQ of a weight, as torch-mlir spells them, are some 40 ops and constants.
_MOST_VALUES = 128

#: A value, and where the channels are in it.
_Place = tuple[Value, Channels]


class Weights(NamedTuple):
    """A value that constants alone determine, each channel from the same channel of those."""

    #: The operands with channels of each place's op. Each place comes after those.
    places: dict[_Place, dict[int, _Place]]

    @staticmethod
    def of(value: Value, channels: Channels) -> Weights | None:
        places: dict[_Place, dict[int, _Place]] = {}
        budget = iter(range(_MOST_VALUES))

        def visit(place: _Place) -> bool:
            if place not in places:
                sources = None if next(budget, None) is None else _sources(*place)
                if sources is None or not all(map(visit, sources.values())):
                    return False
                places[place] = sources
            return True

        return Weights(places) if visit((value, channels)) else None

    def growth(self, store: Store) -> int:
        """The bytes that `reordered` adds, where the old order is still needed."""
        values = [value for value, _ in self.places]
        ops = [_op_of(value) for value in values]
        is_shared = not has_one_use(values[-1]) or any(
            use.owner.operation not in ops for value in values[:-1] for use in value.uses
        )
        return sum(
            byte_size(op.result)
            for op in ops
            if (data := data_attribute(op)) is not None and not is_splat(data)
            if is_shared or store.is_shared(data)
        )

    def reordered(self, builder: Builder, order: Array) -> Value:
        made: dict[_Place, Value] = {}
        for (value, channels), sources in self.places.items():
            op = _op_of(value)
            if (data := data_attribute(op)) is None:
                inputs = [
                    made[sources[port]] if port in sources else each
                    for port, each in enumerate(operands(op))
                ]
                if inputs != operands(op):
                    new = builder.create(op.name, inputs, [value.type], attributes_of(op)).result
                else:
                    new = value
            elif is_splat(data):
                new = value
            else:
                items = read_raw(data)
                assert items is not None
                items = items.reshape(channels.shape_in(value))[:, order].reshape(items.shape)
                name = resource_name(data) if capi.is_resource(data) else None
                name = name and f"{name.removesuffix('_folded')}_folded"
                data = raw_attribute(items, data.type.element_type, resource=name)  # type: ignore[attr-defined]
                new = builder.op("tosa.const", [], value.type, values=data)
            made[value, channels] = new
        return new


def _op_of(value: Value) -> Op:
    op = producer(value)
    assert op is not None
    return op


def _sources(value: Value, channels: Channels) -> dict[int, _Place] | None:
    op, shape = producer(value), plain_shape(value)
    if op is None or not shape:
        return None
    if (axis := quantized_axis(element_of(value))) is not None:
        axes = channels.axes_in(shape)
        if not axes or axis in axes:
            return None
    if (data := data_attribute(op)) is not None:
        return None if read_raw(data) is None else {}
    if op.name == "tosa.reshape":
        return {0: (op.operands[0], channels)}
    index = index_over(op, RESULT, channels)
    if index is None:
        return None
    return {port: (op.operands[port], each) for port, each in index.items() if port != RESULT}
