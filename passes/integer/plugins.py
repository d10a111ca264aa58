"""The lowering of an op whose integer form comes from a plugin.

The plugin builds real ops, in a block of their own. They are checked and copied into the plan, so
a region that declines later has still changed nothing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tosa_py.errors import TosaPyError
from tosa_py.forms.plugins import PluginForm, Quantized
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array, constant_shape
from tosa_py.ir.diagnostics import error_at, verify
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import own_name
from tosa_py.ir.types import element_of, is_float, shape_of
from tosa_py.passes.integer.encoding import Encoding, Result, limits
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.plan import PlannedValue, constant
from tosa_py.passes.integer.planner import Lowering, Planner, Steps
from tosa_py.passes.integer.rescaling import clipped
from tosa_py.pipeline.plugins import describe_exception, failure_at
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.site import Decline, Site
from tosa_py.targets import load_target
from tosa_py.targets.catalog import GENERIC

_Planned = dict[Value, PlannedValue | tuple[int, ...]]


class PluginLowering(Lowering):
    """Nothing is known of the result's range, so only a Q can give it a scale."""

    def __init__(self, planner: Planner, op: Op, form: PluginForm) -> None:
        if len(op.results) != 1:
            raise Decline("an integer form has just one result", op=op)
        super().__init__(planner, op)
        self.form, self.info = form, ValueInfo(-math.inf, math.inf, 16)
        self.sources = [self._source(value) for value in operands(op)]

    def _source(self, value: Value) -> Encoding | None:
        if not is_float(element_of(value)) or value in self.planner.constants:
            return None
        info = self.planner.info(value, self.op)
        if not info.is_narrow or _described(info.narrow()) is None:
            raise Decline("its input is not the result of a DQ with one scale", op=self.op)
        return info.narrow()

    def lower(self, target: Encoding) -> Steps:
        if (wanted := _described(target)) is None:
            raise Decline("its result does not go into a Q with one scale", op=self.op)
        nodes: list[PlannedValue | None] = []
        for value, source in zip(operands(self.op), self.sources, strict=True):
            nodes.append(None if source is None else (yield from self.exactly(value, source)).node)
        node = self._planned(nodes, wanted)
        return Result(clipped(self.op, node, limits(target.element), target), self.form.error)

    def _planned(self, nodes: Sequence[PlannedValue | None], wanted: Quantized) -> PlannedValue:
        op = self.op
        scratch = ir_of(op).Module.create(op.location)
        stand_ins, builder = (Builder(scratch.body, op.location) for _ in range(2))
        planned: _Planned = {}
        inputs: list[Quantized | None] = [None] * len(nodes)
        for index, (node, source) in enumerate(zip(nodes, self.sources, strict=True)):
            if node is not None and source is not None and (known := _described(source)):
                type_ = builder.tensor(node.shape, node.element)
                value = stand_ins.op("builtin.unrealized_conversion_cast", [], type_)
                planned[value], inputs[index] = node, known._replace(value=value)
        try:
            site = Site(op, load_target(GENERIC), builder, Report(own_name(op)))
            result = self._built(site, inputs, wanted)
            for new in builder.created:
                planned[new.results[0]] = self._copy(new, planned)
        finally:
            # They may read values of the function.
            builder.discard()
        found = planned.get(result)
        if not isinstance(found, PlannedValue):
            raise self._fault("returned a value that it did not build from its inputs")
        return found

    def _built(self, site: Site, inputs: list[Quantized | None], wanted: Quantized) -> Value:
        try:
            result = self.form.build(site, inputs, wanted)
        except (Decline, KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:
            title = f"the integer form of {own_name(self.op)} failed"
            raise failure_at(self.op, title, error) from error
        if result is None or isinstance(result, Decline):
            raise result or Decline("its integer form declines", op=self.op)
        type_ = site.builder.tensor(self.shape, wanted.element)
        if not isinstance(result, site.builder.ir.Value) or result.type != type_:
            found = getattr(result, "type", type(result).__name__)
            raise self._fault(f"returned {found}; expected a value of {type_}")
        for new in site.builder.created:
            if len(new.results) != 1 or len(new.regions) or self.op.result in operands(new):
                raise self._fault(f"built a {new.name} that is no plain function of its inputs")
            try:
                verify(new)
            except TosaPyError as error:
                raise self._fault(f"built an invalid op: {describe_exception(error)}") from None
        return result

    def _copy(self, new: Op, planned: _Planned) -> PlannedValue | tuple[int, ...]:
        value, element = new.result, element_of(new.result)
        if (sizes := constant_shape(value)) is not None:
            return sizes
        if (shape := shape_of(value)) is None:
            raise self._fault(f"built a {new.name} whose result is no ranked tensor")
        if (numbers := constant_array(value)) is not None:
            return constant(self.op, numbers.copy(), element, shape)
        inputs: list[Any] = [planned.get(each, each) for each in operands(new)]
        return PlannedValue(self.op, shape, element, new.name, inputs, attributes_of(new))

    def _fault(self, problem: str) -> TosaPyError:
        return error_at(self.op, f"the integer form of {own_name(self.op)} {problem}")


def _described(encoding: Encoding) -> Quantized | None:
    is_plain = encoding.is_uniform and encoding.bits <= 16 and encoding.inverse_scale > 0
    if not is_plain or encoding.zero_point is None:
        return None
    return Quantized(1 / float(encoding.inverse_scale), encoding.zero_point, encoding.element)
