"""--tosa-weights-as-inputs: store the weights first, and only then take them out of the module."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.formats.weight_arguments import weight_keys
from tosa_py.formats.weights_file import Weight, add_weights, key_of
from tosa_py.ir import signature
from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.graph import block_ops, blocks
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.types import byte_size
from tosa_py.passes.weights.calls import Function, call_graph, change_operands, fix_callees
from tosa_py.passes.weights.origin import ORIGIN, origin_attribute
from tosa_py.passes.weights.selection import large_constants, weight_of
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report


class _Input(NamedTuple):
    """A new argument."""

    key: str
    type: Type
    #: None if the function only hands it to the functions that it calls.
    constant: Op | None


@dataclass(frozen=True)
class WeightsAsInputs(Pass):
    """Move large constants into a safetensors file, and make them arguments.

    The new arguments follow the existing ones, in the order of their constants. Each has its key
    in the `tosa_py.weight` attribute. A function that calls another takes the callee's weights as
    well, and hands them on.

    Several modules can share one file: a key is a digest of the weight's type and content, so
    equal weights are stored once. The file only grows, and is replaced atomically under a lock.

    Scales, zero points and operands that TOSA requires to be constant stay inline. So do splats,
    resources without data, constants inside control flow, and the constants of a function that is
    used other than by a plain call.

    `--tosa-minimize-transposes` may permute a weight in one module and not in another, so share
    the weights first, or give it `swap-matmul=false`.
    """

    name = "tosa-weights-as-inputs"
    needs_module = True
    statistics: ClassVar[Mapping[str, str]] = {
        "weights-moved": "constants that became arguments",
        "bytes-moved": "their size",
        "weights-stored": "tensors that were new to the file",
    }

    file: str = option("weights.safetensors", "The file to add to. It is created if need be.")
    min_bytes: int = option(1024, "Smaller constants stay inline.")

    def apply(self, root: Op, report: Report) -> None:
        if not self.file:
            raise TosaPyError(f"{self.name} needs the name of a file")
        graph = call_graph(root)
        fix_callees(graph)
        weights: dict[str, Weight] = {}
        inputs = {function: self._own_inputs(function, weights, report) for function in graph}
        _add_inputs_of_callees(inputs)
        taken = [key for function in graph for key in weight_keys(function.op).values()]
        report.count("weights-stored", add_weights(self.file, weights, taken if weights else ()))
        values = {function: _add_arguments(function.op, inputs[function]) for function in graph}
        for callee in graph:
            for call, caller in callee.calls if inputs[callee] else ():
                assert caller is not None
                added = [values[caller][each.key, each.type] for each in inputs[callee]]
                change_operands(call, range(len(call.operands)), added)

    def _own_inputs(
        self, function: Function, weights: dict[str, Weight], report: Report
    ) -> list[_Input]:
        inputs = []
        for constant, obstacle in large_constants(function.op, self.min_bytes).items():
            size = byte_size(constant.result)
            if reason := obstacle or function.fixed:
                report.remark(constant, f"constant stays ({size:,} bytes): {reason}")
                continue
            weight = weight_of(constant)
            key = key_of(weight.element, weight.data())
            weights.setdefault(key, weight)
            inputs.append(_Input(key, constant.result.type, constant))
            report.count("weights-moved")
            report.count("bytes-moved", size)
        return inputs


def _add_inputs_of_callees(inputs: dict[Function, list[_Input]]) -> None:
    """Each weight climbs from its function to all that reach it, also through recursion."""
    taken = {function: {each[:2] for each in own} for function, own in inputs.items()}
    callers = {
        function: list(dict.fromkeys(caller for _, caller in function.calls if caller))
        for function in inputs
    }
    pending = deque((function, each) for function, own in inputs.items() for each in own)
    while pending:
        callee, needed = pending.popleft()
        for caller in callers[callee]:
            if needed[:2] not in taken[caller]:
                taken[caller].add(needed[:2])
                inputs[caller].append(needed._replace(constant=None))
                pending.append((caller, needed))


def _add_arguments(function: Op, inputs: list[_Input]) -> dict[tuple[str, Type], Value]:
    """Put arguments in the place of the constants, and return one for each key and type."""
    if not inputs:
        return {}
    entry = blocks(function)[0]
    leaving = {each.constant for each in inputs}
    positions, position = {}, 0
    for op in block_ops(entry):
        positions[op] = position
        position += op not in leaving
    all_attributes = signature.signature_attributes(function, "arg_attrs")
    values: dict[tuple[str, Type], Value] = {}
    for key, type_, constant in inputs:
        argument = entry.add_argument(type_, (function if constant is None else constant).location)
        values.setdefault((key, type_), argument)
        attributes = {signature.WEIGHT: make_attribute(key, function.context)}
        if constant is not None:
            attributes[ORIGIN] = origin_attribute(constant, positions.get(constant, position))
            constant.result.replace_all_uses_with(argument)
            constant.erase()
        all_attributes.append(attributes)
    signature.update_function_type(function)
    signature.set_signature_attributes(function, "arg_attrs", all_attributes)
    return values
