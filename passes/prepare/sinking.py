"""`--tosa-sink-constants`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from tosa_py.ir.bindings import ir_of
from tosa_py.ir.graph import block_ops, blocks, erase_dead, operands, producer, uses, walk
from tosa_py.ir.handles import Block, Op, Value
from tosa_py.ir.traits import is_pure
from tosa_py.legality import obstacles
from tosa_py.passes.ethos_u.unsharing import copy_shared_results, untie_weights
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target, load_target

_CONTROL_FLOW = ("tosa.cond_if", "tosa.while_loop")


@dataclass(frozen=True)
class SinkConstants(Pass):
    """Give each body of a `cond_if` or `while_loop` its own copy of the constants that it reads.

    TOSA allows a body no value from outside it, but `--cse` replaces a constant in a body with an
    equal one outside. This pass undoes that, also for values computed from constants alone. Any
    other value from outside stays as it is. Dead ops are erased, such as those that fed a loop
    which `--cse` removed.

    `--cse` may also give a result more readers than `target` allows, such as i48 on an Ethos-U55.
    Each reader then gets a copy of the op.

    Under a limit on `shared-results` or `shared-channels`, a function returns a copy. Under one on
    `tied-weights`, a convolution with the weights of another adds its bias afterwards, or gets one
    more column of weights, all 0.
    """

    name = "tosa-sink-constants"
    statistics: ClassVar[dict[str, str]] = {
        "copied-ops": "Ops copied into bodies or for readers",
        "untied-weights": "Changes to convolutions with equal weights",
    }

    target: str = option("", "The name of a target, or the path of a target file.")

    def apply(self, root: Op, report: Report) -> None:
        ops = walk(root)
        bodies = [block for op in ops if op.name in _CONTROL_FLOW for block in blocks(op)]
        constants = _constants(ops) if bodies else {}
        copied = [value for body in bodies for value in _sink(body, constants)]
        report.count("copied-ops", len(copied))
        if self.target:
            target = load_target(self.target)
            report.count("copied-ops", _copy_for_readers(ops, target))
            report.count("copied-ops", copy_shared_results(ops, target))
            report.count("untied-weights", untie_weights(walk(root), target))
        erase_dead(ops)


def _copy_for_readers(ops: list[Op], target: Target) -> int:
    if not any(each.fact == "uses" for limit in target.runs.limits for each in limit.require):
        return 0
    copies = 0
    for op in reversed(ops):
        readers = uses(op.result) if is_pure(op) and len(op.results) == 1 else []
        if len(readers) > 1 and {each.cause for each in obstacles(op, target)} == {"uses"}:
            # In the order of the readers, so that a second run makes the same module.
            for reader, index in sorted(readers, key=lambda use: ops.index(use[0]))[1:]:
                reader.operands[index] = op.clone(ir_of(op).InsertionPoint(reader)).operation.result
                copies += 1
    return copies


def _constants(ops: list[Op]) -> dict[Value, int]:
    """The values that depend on constants alone, each with its place in the source."""
    found: dict[Value, int] = {}
    for op in ops:
        if is_pure(op) and len(op.results) == 1 and all(each in found for each in operands(op)):
            found[op.result] = len(found)
    return found


def _sink(body: Block, constants: dict[Value, int]) -> list[Value]:
    """Returns the values that were copied."""
    ops = block_ops(body)
    inside = {op.result for op in ops if len(op.results) == 1}
    needed: dict[Value, None] = {}
    pending = [value for op in ops for value in operands(op)]
    while pending:
        value = pending.pop()
        if value in constants and value not in inside and value not in needed:
            needed[value] = None
            pending += operands(_definition(value))
    originals = sorted(needed, key=constants.__getitem__)
    start = ir_of(ops[0]).InsertionPoint(ops[0])
    clones = [_definition(value).clone(start).operation for value in originals]
    copies = {value: clone.result for value, clone in zip(originals, clones, strict=True)}
    for op in (*clones, *ops):
        for index, value in enumerate(operands(op)):
            if value in copies:
                op.operands[index] = copies[value]
    # A body nested in this one may copy a value whose operands are now these.
    constants.update({copy: constants[value] for value, copy in copies.items()})
    return originals


def _definition(value: Value) -> Op:
    op = producer(value)
    assert op is not None
    return op
