"""`--tosa-qdq-to-integer`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from tosa_py.analysis.qdq.chains import Quantize, is_float
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.qdq.zero_points import check_zero_points
from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.evaluate.numbers import ignores_nan
from tosa_py.ir import signature
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import erase_dead, functions, operands, producer, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import is_pure
from tosa_py.ir.types import bit_width, element_of
from tosa_py.passes.integer import boundary
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue, signed_storage
from tosa_py.passes.integer.movement import before_moves, moved
from tosa_py.passes.integer.plan import PlannedValue, constant, emit, existing_inputs
from tosa_py.passes.integer.planner import UNEVEN_SHAPES, Planner, copy_of, located, ranked
from tosa_py.passes.integer.rows import layer_tolerance
from tosa_py.passes.integer.selection import COMPARISONS, compare
from tosa_py.passes.integer.storage import store
from tosa_py.passes.integer.sweep import analyse
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.site import Decline


@dataclass(frozen=True)
class QdqToInteger(JointPass):
    """Rewrite the float ops between dequantizes and quantizes as integer ops and `rescale`.

    A region is a quantize (Q) and the float ops that lead to it from dequantizes (DQ). It may hold
    convolutions, matmuls, elementwise arithmetic, pools, sums, clamps, any function of one input,
    and ops that move data, in any combination, with activations of 8 or 16 bits.

    The pass bounds the error of each region, and converts it only if no result can be more than one
    step off, or two steps at 16 bits. A step is the Q's scale. A softmax or a norm may be two steps
    off, or at 16 bits a thousandth of its range. Any other region stays in float, with a remark
    that says why. A Q of a constant is folded. A zero point outside its Q's range is an error.

    With `integer-io`, the function takes integers for each argument that only Qs read, and returns
    integers for each float result. `tosa_py.scale` and `tosa_py.zero_point` on each say what they
    stand for. This applies to public functions that nothing in the module refers to.
    """

    name = "tosa-qdq-to-integer"
    statistics: ClassVar[dict[str, str]] = {
        "regions-converted": "Qs whose input is now computed on integers",
        "regions-left": "Qs that follow a DQ and stay in float",
        "constants-folded": "Qs of constants",
        "integer-arguments": "Arguments that became integers",
        "integer-results": "Results that became integers",
    }

    integer_io: bool = option(False, "Make the function take and return integers, not floats.")
    strict: bool = option(
        False,
        "Fail if a region stays in float. With integer-io, also if an argument or result does.",
    )
    warn: bool = option(False, "Warn about the first thing that would make strict fail.")

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        references = cache(lambda module: set(signature.references(module)))
        for root in roots:
            module = root if root.name == "builtin.module" else signature.enclosing_module(root)
            self._convert(
                root,
                report,
                references(module) if self.integer_io and module is not None else set(),
            )

    def _convert(self, root: Op, report: Report, referenced: set[str]) -> None:
        # Overflow and division by zero end in a range or an error bound that is declined.
        with np.errstate(all="ignore"):
            plans = [_Conversion(each, self.integer_io, referenced) for each in functions(root)]
        check_zero_points((plan.planner.qdq for plan in plans), report)
        failures = [each for plan in plans for each in plan.failures]
        if self.strict and failures:
            raise TosaPyError(
                [Diagnostic("error", why, position_of(op.location)) for op, why in failures]
            )
        if self.warn and failures:
            (op, why), others = failures[0], len(failures) - 1
            report.warning(op, why + f" ({others} more; the remarks name them)" * bool(others))
        for plan in plans:
            for op, why in (*plan.failures, *plan.remarks):
                report.remark(op, why)
            plan.rewrite(report)


class _Conversion:
    """The plan for one function. Nothing changes before `rewrite`."""

    def __init__(self, function: Op, integer_io: bool, referenced: set[str]) -> None:
        self.function, self.planner = function, Planner(recognize(function))
        self.failures: list[tuple[Op, str]] = []
        self.remarks: list[tuple[Op, str]] = []
        self.counts = dict.fromkeys(QdqToInteger.statistics, 0)
        self.replacements: dict[Value, PlannedValue] = {}
        self.arguments: dict[int, Encoding] = {}
        self.results: dict[int, tuple[Encoding, PlannedValue]] = {}
        if not self.planner.qdq.chains():
            return
        is_public = scalar_attr(function, "sym_visibility", "public") == "public"
        opens = integer_io and is_public and self._can_change_signature(referenced)
        if opens:
            self._plan_arguments()
        ops = walk(function)[1:]
        analyse(self.planner, ops)
        for quantize in self.planner.qdq.quantizes.values():
            try:
                self._plan_quantize(quantize)
            except Decline as declined:
                self.counts["regions-left"] += 1
                self._fail("region", located(declined, quantize.op), quantize.input)
        for exit_ in signature.returns(function):
            for index, value in enumerate(operands(exit_)):
                if opens and is_float(element_of(value)):
                    self._plan_result(exit_, index, value)
                elif value in self.planner.obstacles or (
                    value in self.planner.lowerings
                    and self.planner.lowerings[value].info.exact is None
                ):
                    self.remarks.append((exit_, f"result {index} stays in float: no Q ends it"))
        self._plan_other_readers(ops)

    def _fail(self, what: str, declined: Decline, value: Value | None = None) -> None:
        """`value` is what could not be computed."""
        op = declined.op or self.function
        place = "" if op == self.function else f" at {op.name}"
        layer = None if value is None else self.planner.layers.get(value)
        if layer and (op == layer.op or value not in self.planner.obstacles):
            op, place = layer.op, f" at {layer.name}"
        self.failures.append((op, f"{what} stays in float{place}: {declined}"))

    def _can_change_signature(self, referenced: set[str]) -> bool:
        if signature.symbol_name(self.function) in referenced:
            self._fail("signature", Decline("the module refers to this function", op=self.function))
        elif len(signature.returns(self.function)) != 1:
            self._fail("signature", Decline("the function has several returns", op=self.function))
        return not self.failures

    def _plan_arguments(self) -> None:
        function = self.function
        readers = {each.ops[0]: each for each in self.planner.qdq.quantizes.values()}
        attributes = signature.signature_attributes(function, "arg_attrs")
        for index, argument in enumerate(signature.arguments(function)):
            if not is_float(element_of(argument)) or signature.WEIGHT in attributes[index]:
                continue
            try:
                encoding = boundary.argument_encoding(function, argument, readers)
            except Decline as declined:
                self._fail(f"argument {index}", declined)
                continue
            if encoding is not None:
                boundary.plan_argument(self.planner, function, argument, encoding)
                self.arguments[index] = encoding

    def _plan_quantize(self, quantize: Quantize) -> None:
        planner, op, result = self.planner, quantize.op, quantize.result
        if result in planner.constants:
            self._plan_constant(op)
            return
        source = quantize.input
        if not (
            source in planner.lowerings or source in planner.obstacles or source in planner.planned
        ):
            return  # where floats enter the quantized part
        info = planner.info(source, op)
        planner.require_no_nan(source, filter(ignores_nan, quantize.ops))
        target = Encoding.of_chain(quantize, len(ranked(result, op)))
        if target.bits > 16:
            raise Decline("an activation has more than 16 bits", op=op)
        wanted = before_moves(quantize, target)
        if not quantize.saturates:
            low, high = Encoding.of(wanted.inverse_scale, wanted.offset, "i48").span(
                info.low, info.high
            )
            margin = 0.48 - info.rounding_in_steps(wanted)
            if low < target.low - margin or high > target.high + margin:
                raise Decline("this Q wraps around where a rescale would saturate", op=op)
        fixed = planner.lower(source, wanted, op, self._tolerance(source, wanted))
        node, lift = moved(op, fixed.node, quantize.moves), signed_storage(quantize.storage)[1]
        if node.shape != ranked(result, op):
            raise Decline(UNEVEN_SHAPES, op=op)
        self.replacements[result] = store(op, node, element_of(result), lift)
        # The next regions start from these integers, whatever their error.
        planner.planned[result] = QuantizedValue.whole(node, target.low, target.high, -lift)
        self.counts["regions-converted"] += 1

    def _tolerance(self, value: Value, target: Encoding) -> float:
        if value in self.planner.layers:
            return layer_tolerance(self.planner.info(value, self.function), target)
        return target.tolerance

    def _plan_constant(self, op: Op) -> None:
        numbers = self.planner.constants.numbers(op.result)
        if numbers is None:
            return
        stored, shape = element_of(op.result), ranked(op.result, op)
        if stored.startswith("!quant."):
            plain = constant(op, numbers, f"i{bit_width(stored)}", shape)
            self.replacements[op.result] = PlannedValue(op, shape, stored, "quant.scast", [plain])
        else:
            self.replacements[op.result] = constant(op, numbers, stored, shape)
        self.counts["constants-folded"] += 1

    def _plan_other_readers(self, ops: Sequence[Op]) -> None:
        """The live ops that make integers or booleans of floats with no Q."""
        planner, seen = self.planner, set[PlannedValue]()
        in_chains = planner.hidden | planner.qdq.quantizes.keys()
        live = set(existing_inputs([node for _, node in self.results.values()], seen))
        for op in reversed(ops):
            inputs, values = operands(op), results(op)
            if op.name.endswith(".return") and op.parent == self.function:
                inputs = [each for index, each in enumerate(inputs) if index not in self.results]
            elif is_pure(op) and live.isdisjoint(values):
                continue
            elif not (values and (values[0] in in_chains or is_float(element_of(values[0])))):
                reals = [each for each in inputs if is_float(element_of(each))]
                if any(each in planner.lowerings or each in planner.obstacles for each in reals):
                    self._plan_reader(op)
            if values and values[0] in self.replacements:
                inputs = existing_inputs([self.replacements[values[0]]], seen)
            live.update(inputs)

    def _plan_reader(self, op: Op) -> None:
        if op.name == "tosa.argmax":
            self._plan_argmax(op)
        elif op.name not in COMPARISONS:
            self.remarks.append((op, f"{op.name} stays in float: no Q ends its input"))
        else:
            try:
                self.replacements[op.result] = compare(self.planner, op)
            except Decline as declined:
                self._fail("comparison", located(declined, op))

    def _plan_argmax(self, op: Op) -> None:
        """The greatest real is where the greatest integer is, if nothing has to be rounded."""
        try:
            info = self.planner.info(op.operands[0], op)
            if not info.is_narrow:
                raise Decline("its input is not the result of a DQ", op=op)
            source = self.planner.lower(op.operands[0], info.narrow(), op, 0.49)
            self.replacements[op.result] = copy_of(op, [source.node], element_of(op.result))
        except Decline as declined:
            self.remarks.append((op, f"tosa.argmax stays in float: {declined}"))

    def _plan_result(self, exit_: Op, index: int, value: Value) -> None:
        try:
            if not self.planner.is_quantized(value):
                raise Decline("it does not come from a DQ", op=exit_)
            info = self.planner.info(value, exit_)
            encoding = boundary.result_encoding(info)
            # An i32 result has steps as fine as the last bits of the float that it replaces.
            bound = self._tolerance(value, encoding) + 2 * info.rounding.relative * encoding.high
            self.results[index] = encoding, self.planner.lower(value, encoding, exit_, bound).node
        except Decline as declined:
            self._fail(f"result {index}", located(declined, exit_), value)

    def rewrite(self, report: Report) -> None:
        function = self.function
        self.counts["integer-arguments"] = len(self.arguments)
        self.counts["integer-results"] = len(self.results)
        for statistic, amount in self.counts.items():
            report.count(statistic, amount)
        old = list(map(producer, self.replacements))
        arguments = signature.arguments(function)
        for index, encoding in self.arguments.items():
            old.append(boundary.retype_argument(function, arguments[index], encoding))
        made = emit([*self.replacements.values(), *(node for _, node in self.results.values())])
        for exit_ in signature.returns(function) if self.results else ():
            for index, value in zip(self.results, made[len(self.replacements) :], strict=True):
                old.append(producer(exit_.operands[index]))
                exit_.operands[index] = value
        for result, value in reversed(list(zip(self.replacements, made, strict=False))):
            result.replace_all_uses_with(value)
        erase_dead(op for op in [*old, *map(producer, made)] if op is not None)
        if self.arguments or self.results:
            boundary.record(function, "arg_attrs", self.arguments)
            boundary.record(function, "res_attrs", {i: each[0] for i, each in self.results.items()})
            signature.update_function_type(function)
