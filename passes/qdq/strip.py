"""--tosa-strip-qdq:  DQ(moves(Q(x)))  ->  moves(clamp(x))"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from tosa_py.analysis.moves import replay, with_element
from tosa_py.analysis.qdq.chains import Qdq
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.qdq.zero_points import check_zero_points
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import erase_dead, functions
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import references, symbol_name, top_level
from tosa_py.ir.types import element_of, element_type_of, shape_of
from tosa_py.passes.qdq.neighbours import Neighbours
from tosa_py.passes.qdq.pairs import Pair, find_pairs
from tosa_py.passes.qdq.policy import Policy, reason_to_stay
from tosa_py.passes.qdq.saturation import clip_bounds, nan_stopper, needing_a_clamp
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report

POLICY_HELP = "Which pairs go: those an NPU does not want, the 16-bit ones, or all."
SATURATION_HELP = "Keep the clipping of each stripped pair as a float clamp, if it is needed."
STRICT_HELP = "Fail if a Q's zero point lies outside the range of its integers."

# A pair that goes gives new neighbours to those that stay. Only a run of pairs after a softmax,
# each of which feeds a matmul, needs more than three rounds.
_MOST_ROUNDS = 16


@dataclass(frozen=True)
class StripQdq(JointPass):
    """Remove quantize and dequantize pairs, so that the float value flows on.

    A pair is one Q with all the DQs that read it, and it stays or goes as a whole. Results change
    by the rounding that the removed pairs did. The function's type never changes.

    With `policy=npu`, the first line that matches decides:

    1. A DQ of a constant stays.
    2. A Q whose integers leave the function or feed an integer op stays, as does a DQ of an
       integer argument or of an integer op's result.
    3. Other 16-bit pairs go.
    4. An 8-bit pair between a softmax and a matmul or convolution goes.
    5. An 8-bit pair stays if it feeds a convolution, a matmul or an add of two activations; if it
       follows an add; or if it follows a convolution or matmul and feeds no arithmetic with a
       constant.
    6. Other 8-bit pairs go.

    `policy=16bit` uses lines 1 to 3, and keeps every other pair. `policy=all` uses lines 1 and 2,
    and removes every other pair. Under any policy a pair stays if its Q and DQ disagree on the zero
    point or, by more than 1e-6, on the scale, or if a value inside it is used elsewhere.

    Quantizers fold ReLU and Clip into a Q's range, so a stripped pair leaves a clamp to that range
    unless its input is known to lie within it. A pair also turns NaN into a number. If finite
    inputs can cause a NaN before it, or if its Q has `nan_mode = IGNORE`, the clamp gets that mode
    too.
    """

    name = "tosa-strip-qdq"
    statistics: ClassVar[Mapping[str, str]] = {
        "pairs-stripped": "Qs removed, each with its DQs",
        "pairs-kept": "Qs that stay",
        "clamps-left": "stripped pairs that left a clamp",
    }

    policy: Policy = option("npu", POLICY_HELP)
    keep_saturation: bool = option(True, SATURATION_HELP)
    strict: bool = option(True, STRICT_HELP)

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        found = [(function, recognize(function)) for function in functions(*roots)]
        check_zero_points((qdq for _, qdq in found), report, self.strict)
        referenced = cache(lambda: set(references(top_level(roots[0]))))
        for function, first in found:
            qdq = first
            for rounds_left in reversed(range(_MOST_ROUNDS)):
                if not self._strip(function, qdq, report, referenced, is_last=not rounds_left):
                    break
                qdq = recognize(function)

    def _strip(
        self,
        function: Op,
        qdq: Qdq,
        report: Report,
        referenced: Callable[[], set[str]],
        is_last: bool,
    ) -> bool:
        """Judge every pair, then remove those that go. True if the rest must be judged again."""
        pairs = find_pairs(qdq)
        if not (pairs or qdq.near_misses):
            return False
        neighbours = Neighbours(function, qdq)
        reasons = {pair: reason_to_stay(pair, self.policy, neighbours) for pair in pairs}
        going = [pair for pair in pairs if reasons[pair] is None]
        again = 0 < len(going) < len(pairs) and not is_last
        if not again:
            report.count("pairs-kept", len(pairs) - len(going))
            for op, problem in qdq.near_misses:
                report.remark(op, f"not a quantize: {problem}")
            for pair, reason in reasons.items():
                if reason is not None:
                    report.remark(pair.quantize.op, f"{pair.bits}-bit Q stays: {reason}")
        clamped = {}
        if going and self.keep_saturation:
            # A caller in the module may pass on what it computed.
            is_called = symbol_name(function) in referenced()
            clamped = needing_a_clamp(going, pairs, qdq, finite_inputs=not is_called)
        report.count("pairs-stripped", len(going))
        report.count("clamps-left", len(clamped))
        _remove(going, clamped)
        return again


def _remove(pairs: list[Pair], clamped: dict[Pair, bool]) -> None:
    replaced: dict[Value, Value] = {}
    unused: list[Op] = []
    for pair in pairs:
        quantize = pair.quantize
        source = quantize.input
        # In a block that is never reached, a pair may read its own result.
        while source in replaced and replaced[source] != source:
            source = replaced[source]
        builder = Builder(quantize.op)
        source = replay(builder, source, quantize.moves)
        if pair in clamped:
            source = _clamp(builder, source, pair, stops_nan=clamped[pair])
        #: The float value that takes the place of each tensor of integers.
        floats = {quantize.result: source}
        for move in pair.moves:
            builder = Builder(move)
            floats[move.result] = replay(builder, floats[move.operands[0]], [move])
            unused += [move, *builder.created]
        for dequantize in pair.dequantizes:
            builder = Builder(dequantize.op)
            value = replay(builder, floats[dequantize.input], dequantize.moves)
            value = replaced[dequantize.result] = _converted(builder, value, dequantize.result)
            dequantize.result.replace_all_uses_with(value)
            unused += [dequantize.op, *builder.created]
    erase_dead(unused)


def _clamp(builder: Builder, value: Value, pair: Pair, stops_nan: bool) -> Value:
    low, high = clip_bounds(pair)
    axis, element, stopper = pair.quantize.axis, element_type_of(value), nan_stopper(pair)
    mode = {"nan_mode": "IGNORE"} if stops_nan else {}
    # NaN becomes the bound that it meets first.
    order = -1 if stopper is not None and stopper.name == "tosa.minimum" else 1
    if axis is None and order == 1:
        least, most = (builder.number(float(bound), element) for bound in (low, high))
        return builder.op("tosa.clamp", [value], value.type, min_val=least, max_val=most, **mode)
    rank = len(shape_of(pair.quantize.result) or ())
    dims = [-1 if each == axis else 1 for each in range(rank)]
    for name, bounds in (("tosa.maximum", low), ("tosa.minimum", high))[::order]:
        constant = builder.constant(np.reshape(bounds, dims), element)
        value = builder.op(name, [value, constant], value.type, **mode)
    return value


def _converted(builder: Builder, value: Value, like: Value) -> Value:
    """`value` in the type of `like`, which may be another float or know other dims."""
    elements = {element_of(value), element_of(like)}
    if len(elements) == 1:
        return value if value.type == like.type else builder.op("tosa.identity", [value], like.type)
    if elements == {"f16", "bf16"}:  # TOSA has no cast between the two
        value = builder.op("tosa.cast", [value], with_element(builder, value, builder.type("f32")))
    return builder.op("tosa.cast", [value], like.type)
