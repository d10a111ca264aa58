"""--tosa-weights-as-inputs: store the weights first, and only then take them out of the module."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.io.weight_arguments import weight_keys
from tosa_py.io.weights_file import add_weights, open_if_present
from tosa_py.ir import signature
from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, replace_op
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.types import byte_size, element_type_of, static_shape_of, tensor_type
from tosa_py.passes.weights.calls import Function, call_graph, change_operands, fix_callees
from tosa_py.passes.weights.origin import ORIGIN, origin_attribute
from tosa_py.passes.weights.parameters import Parameters
from tosa_py.passes.weights.selection import large_constants, weight_of
from tosa_py.passes.weights.views import Store, View
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report


class _Input(NamedTuple):
    """A new argument."""

    key: str
    type: Type
    #: None if the function only hands it to the functions that it calls.
    constant: Op | None
    view: View | None = None

    def replace_constant(self, stored: Value) -> None:
        assert self.constant is not None
        value = self.constant.result
        if self.view is not None:
            stored = self.view.of(Builder(self.constant), stored, static_shape_of(value) or ())
        replace_op(self.constant, stored)


@dataclass(frozen=True)
class WeightsAsInputs(Pass):
    """Move large constants into a safetensors file, and make them arguments.

    The new arguments follow the existing ones, in the order of their constants. Each has its key
    in the `tosa_py.weight` attribute. A function that calls another takes the callee's weights as
    well, and hands them on.

    Several modules can share one file: a key is a digest of the weight's type and content, so
    equal weights are stored once. So are a weight and its transpose: the module takes the stored
    form, and transposes it. The file only grows, and is replaced atomically under a lock.

    Scales, zero points and operands that TOSA requires to be constant stay inline. So do splats,
    resources without data, constants inside control flow, and the constants of a function that is
    used other than by a plain call.

    With `iree-parameters`, signatures stay as they are. Each weight becomes a `util.global` that
    names its key, and IREE's runtime maps it from the file.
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
    iree_parameters: bool = option(False, "Emit IREE's named parameters in place of arguments.")
    iree_scope: str = option("model", "The scope under which IREE's runtime is given the file.")

    def apply(self, root: Op, report: Report) -> None:
        if not self.file:
            raise TosaPyError(f"{self.name} needs the name of a file")
        if not re.fullmatch(r"[\w.-]+", self.iree_scope, re.ASCII):
            raise TosaPyError("iree-scope takes a name of letters, digits, '.', '_' and '-'")
        graph = call_graph(root)
        fix_callees(graph)
        store = Store(open_if_present(self.file) if os.path.isfile(self.file) else None)
        inputs = {function: self._own_inputs(function, store, report) for function in graph}
        weights = store.weights
        taken = [key for function in graph for key in weight_keys(function.op).values()]
        report.count("weights-stored", add_weights(self.file, weights, taken if weights else ()))
        if self.iree_parameters:
            parameters = Parameters(self.iree_scope)
            for function, each in ((f.op, each) for f in graph for each in inputs[f]):
                assert each.constant is not None
                builder = Builder(each.constant)
                each.replace_constant(parameters.load(builder, function, each.key, each.type))
            return
        _add_inputs_of_callees(inputs)
        values = {function: _add_arguments(function.op, inputs[function]) for function in graph}
        for callee in graph:
            for call, caller in callee.calls if inputs[callee] else ():
                assert caller is not None
                added = [values[caller][each.key, each.type] for each in inputs[callee]]
                change_operands(call, range(len(call.operands)), added)

    def _own_inputs(self, function: Function, store: Store, report: Report) -> list[_Input]:
        inputs = []
        for constant, obstacle in large_constants(function.op, self.min_bytes).items():
            size = byte_size(constant.result)
            if reason := obstacle or (None if self.iree_parameters else function.fixed):
                report.remark(constant, f"constant stays ({size:,} bytes): {reason}")
                continue
            weight = weight_of(constant)
            # A transpose would have to change the axis of a quantized type.
            may_be_view = constant.name == "tosa.const" and not weight.element.startswith("!")
            key, stored, view = store.add(weight, may_be_view)
            type_ = tensor_type(stored.shape, element_type_of(constant.result))
            inputs.append(_Input(key, type_, constant, view))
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
    for each in inputs:
        key, type_, constant, _ = each
        argument = entry.add_argument(type_, (function if constant is None else constant).location)
        values.setdefault((key, type_), argument)
        attributes = {signature.WEIGHT: make_attribute(key, function.context)}
        if constant is not None:
            attributes[ORIGIN] = origin_attribute(constant, positions.get(constant, position))
            each.replace_constant(argument)
        all_attributes.append(attributes)
    signature.update_function_type(function)
    signature.set_signature_attributes(function, "arg_attrs", all_attributes)
    return values
