"""Whether a target can run an op, going by the `[runs]` table of its description."""

from __future__ import annotations

from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Op
from tosa_py.ir.types import is_tensor
from tosa_py.passes.legalize.conformance import stored_element, why_not_tosa_1_0
from tosa_py.targets import Target

_STRUCTURE = frozenset({"builtin.module", "func.func", "func.return"})


def why_unsupported(op: Op, target: Target) -> str | None:
    """Why `target` cannot run `op`, as a clause; None if nothing in its description forbids it."""
    return why_foreign(op, target) or why_beyond_device(op, target) or why_illegal(op, target)


def why_foreign(op: Op, target: Target) -> str | None:
    dialect, allowed = op.name.partition(".")[0], target.runs.dialects
    if allowed is None or dialect in allowed or op.name in _STRUCTURE:
        return None
    return f"{target.name} runs no ops of the {dialect} dialect"


def why_illegal(op: Op, target: Target) -> str | None:
    """Why the version of TOSA that the target follows forbids the op."""
    applies = target.runs.specification is not None and op.name.startswith("tosa.")
    return why_not_tosa_1_0(op) if applies else None


def why_beyond_device(op: Op, target: Target) -> str | None:
    if op.name in target.runs.unsupported_ops:
        return f"{target.name} has no {op.name}"
    for value in operands(op)[:1]:
        if f"{op.name}:{stored_element(value)}" in target.runs.unsupported_ops:
            return f"{target.name} has no {op.name} on {stored_element(value)}"
    allowed = target.runs.element_types
    if allowed is not None and op.name not in _STRUCTURE:
        for value in (*operands(op), *results(op)):
            if is_tensor(value) and stored_element(value) not in allowed:
                return f"{target.name} has no {stored_element(value)}"
    return None
