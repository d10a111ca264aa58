"""`--tosa-report-unsupported`: each cause once, with its limit and the way out."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from tosa_py.analysis.constants import constant_values
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.analysis.qdq.chains import Chain, Qdq
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.qdq.zero_points import check_zero_points
from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir import signature
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import functions, operands, producer, results, users, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, element_of, is_float, is_tensor
from tosa_py.legality import SPECIFICATION, Obstacle, final_obstacles
from tosa_py.legality.conformance import DYNAMIC_SHAPE
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target, load_target

_PARTITION = "partition=true leaves it to the CPU"
_QUANTIZE = "the model is in float, so quantize it first"
_INTEGER_IO = "integer-io=true leaves that to the caller"
_STAYS_FLOAT = f"--remarks-filter=tosa-qdq-to-integer says why it stays in float, and {_PARTITION}"
_UNSETTLED = "its compiler accepts this, but the result may be wrong"


class Finding(NamedTuple):
    op: Op
    #: Findings with the same cause share a message.
    cause: Hashable
    problem: str
    way_out: str


@dataclass(frozen=True)
class ReportUnsupported(Pass):
    """Warn about the ops that a target cannot run, and change nothing.

    Each cause gets one warning, at its first op, with the limit and the way out; a remark marks
    each other op with that cause. The ops of one quantize or dequantize count as one op. It is
    reported only at an argument or a result of the function. Functions that `--tosa-partition` left
    to the host are not judged. An op past a limit that the target calls unsettled counts as one
    that it cannot run. An empty module is reported too, since that is what a failed export leaves.
    """

    name = "tosa-report-unsupported"
    statistics: ClassVar[dict[str, str]] = {"unsupported-ops": "Ops that the target cannot run"}

    target: str = option("", "The name of a target, or the path of a target file.")
    strict: bool = option(False, "Fail if there is such an op.")
    zero_points: bool = option(False, "Fail if a Q's zero point is outside its range.")
    only_unquantized: bool = option(
        False, "Check only whether this is a float model that nothing has quantized."
    )

    def apply(self, root: Op, report: Report) -> None:
        if not self.target:
            raise TosaPyError(f'{self.name} needs a target, such as "target=ethos-u85"')
        target = load_target(self.target)
        if self.zero_points:
            check_zero_points(map(recognize, functions(root)), report)
        found = _unquantized(root, target) if self.only_unquantized else findings(root, target)
        groups: dict[Hashable, list[Finding]] = {}
        for finding in found:
            groups.setdefault(finding.cause, []).append(finding)
        errors = []
        for first, *others in groups.values():
            report.count("unsupported-ops", 1 + len(others))
            more = f" ({len(others)} more like it)" if others else ""
            summary = f"{first.problem}{more}; {first.way_out}".removesuffix("; ")
            if self.strict:
                errors.append(Diagnostic("error", summary, position_of(first.op.location)))
            else:
                report.warning(first.op, summary)
            for other in others:
                report.remark(other.op, other.problem)
        if errors:
            raise TosaPyError(errors)


def findings(root: Op, target: Target) -> Iterator[Finding]:
    """For all ops but those of the host, without those that only follow from another."""
    if all(op.name == "builtin.module" for op in walk(root)):
        yield Finding(root, None, "the module is empty", "see whether the step before this failed")
    if not target.runs.is_restricted:
        return
    inside = set()
    for function in functions(root):
        ops = walk(function)
        inside.update(ops)
        if signature.HOST not in function.attributes:
            yield from _in_function(function, ops, target)
    for op in walk(root):
        if op not in inside and (obstacle := _worst(op, target)):
            yield _finding(op, obstacle)


def _unquantized(root: Op, target: Target) -> list[Finding]:
    bodies = functions(root)
    has_floats = any(
        is_float(element_of(each)) for body in bodies for each in signature.arguments(body)
    )
    has_floats |= any(
        is_float(element_of(each))
        for body in bodies
        for exit_ in signature.returns(body)
        for each in operands(exit_)
    )
    if not has_floats or any(recognize(each).chains() for each in bodies):
        return []
    return [each for each in findings(root, target) if each.way_out == _QUANTIZE]


def _worst(op: Op, target: Target) -> Obstacle | None:
    found = None
    for obstacle in final_obstacles(op, target):
        if not obstacle.is_unsettled:
            return obstacle
        found = found or obstacle
    return found


def _in_function(function: Op, ops: list[Op], target: Target) -> list[Finding]:
    stuck = {op: obstacle for op in ops if (obstacle := _worst(op, target))}
    if not stuck:
        return []
    qdq, constants = recognize(function), constant_values(ops)
    steps = {op for chain in qdq.chains() for op in chain.ops}
    found: list[Finding] = []
    quiet: list[Finding] = []
    for op, obstacle in stuck.items():
        defined = results(op)
        if defined and defined[0] in constants and any(each in stuck for each in users(defined[0])):
            continue
        if obstacle.cause == "producer" and producer(op.operands[0]) in stuck:
            continue
        finding = _finding(op, obstacle)
        if not target.runs.has_floats and _has_floats(op):
            way_out = _STAYS_FLOAT if steps else _QUANTIZE
            finding = finding._replace(cause=way_out, way_out=way_out)
        is_glue = op.name == "quant.scast" or (op.name in DATA_MOVEMENT and _has_floats(op))
        is_minor = op in steps or (steps and is_glue)
        (quiet if is_minor else found).append(finding)
    # A message is best placed at an op that the user wrote, not at an exporter's reshape.
    found.sort(key=lambda each: each.way_out == _QUANTIZE and each.op.name in DATA_MOVEMENT)
    edges = list(_edges(qdq, stuck, target))
    explained = edges or any(each.way_out == _STAYS_FLOAT for each in found)
    return (
        [*edges, *found] if explained or not quiet else [*found, _whole_chain(quiet[0], qdq, stuck)]
    )


def _edges(qdq: Qdq, stuck: dict[Op, Obstacle], target: Target) -> Iterator[Finding]:
    """The Qs of arguments and the DQs of results."""
    named: list[tuple[str, Chain]] = [
        ("the quantize of an input", q) for q in qdq.quantizes.values() if _is_argument(q.input)
    ]
    named += [
        ("the dequantize of a result", dq)
        for dq in qdq.dequantizes.values()
        if _is_returned(dq.result)
    ]
    for what, chain in named:
        if op := next((each for each in chain.ops if each in stuck), None):
            reason = stuck[op].reason if target.runs.has_floats else f"{target.name} has no floats"
            yield Finding(chain.op, _INTEGER_IO, f"cannot run {what}: {reason}", _INTEGER_IO)


def _whole_chain(finding: Finding, qdq: Qdq, stuck: dict[Op, Obstacle]) -> Finding:
    for what, chains in (("quantize", qdq.quantizes), ("dequantize", qdq.dequantizes)):
        if any(finding.op in chain.ops for chain in chains.values()):
            return finding._replace(problem=f"cannot run a {what}: {stuck[finding.op].reason}")
    return finding


def _finding(op: Op, obstacle: Obstacle) -> Finding:
    limit, problem = obstacle.limit, obstacle.describe(op.name)
    if limit is not None:
        cause = (op.name, limit.name, obstacle.cause)
        if limit.unsettled:
            return Finding(op, cause, f"{problem}; {_UNSETTLED}", limit.advice or _PARTITION)
        return Finding(op, cause, f"cannot run {problem}", limit.advice or _PARTITION)
    way_out = "" if obstacle.cause == SPECIFICATION else _PARTITION
    if obstacle.reason == DYNAMIC_SHAPE:
        way_out = "give the arguments their shapes with --tosa-fix-shapes"
    is_general = bit_width(obstacle.cause) or obstacle.reason == DYNAMIC_SHAPE
    return Finding(op, obstacle.reason if is_general else problem, f"cannot run {problem}", way_out)


def _has_floats(op: Op) -> bool:
    return any(
        is_tensor(each) and is_float(element_of(each)) for each in (*operands(op), *results(op))
    )


def _is_argument(value: Value) -> bool:
    while (op := producer(value)) is not None and op.name in DATA_MOVEMENT:
        value = op.operands[0]
    return op is None


def _is_returned(value: Value) -> bool:
    readers = users(value)
    for op in readers:
        if op.name in DATA_MOVEMENT:
            readers += users(op.result)
    return any(op.name == "func.return" for op in readers)
