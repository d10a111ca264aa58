"""Walk and prune the IR.

Ops are always `Operation`s here, never op views, whose `name` may be a symbol. Handles compare
by address: one that outlives its op is dangling, and may equal a newer op. An op hashes by its
content, so it is no dict key across a change; a value is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from tosa_py.ir.bindings import ir_of
from tosa_py.ir.handles import Block, Op, Value
from tosa_py.ir.traits import is_pure


def producer(value: Value) -> Op | None:
    """The op that defines `value`; None for a block argument."""
    return getattr(value.owner, "operation", None)


def uses(value: Value) -> list[tuple[Op, int]]:
    """Each op that reads `value`, with the operand's index."""
    return [(use.owner.operation, use.operand_number) for use in value.uses]


def users(value: Value) -> list[Op]:
    """Each op that reads `value`, once."""
    return list(dict.fromkeys(use.owner.operation for use in value.uses))


def is_used(value: Value) -> bool:
    # Not next(): the StopIteration of an empty list is a C++ exception, which costs 10 µs.
    for _ in value.uses:
        return True
    return False


def first_uses(value: Value, most: int = 2) -> list[tuple[Op, int]]:
    """As `uses`, in constant time. Two are enough to tell whether there is just one."""
    return [(use.owner.operation, use.operand_number) for use in islice(value.uses, most)]


def has_one_use(value: Value) -> bool:
    return len(list(islice(value.uses, 2))) == 1


def operands(op: Op) -> list[Value]:
    """The operands. `list(op.operands)` is several times slower, for it ends in an exception."""
    values = op.operands
    return [values[index] for index in range(len(values))]


def results(op: Op) -> list[Value]:
    values = op.results
    return [values[index] for index in range(len(values))]


def defined_by(op: Op) -> list[Value]:
    """The results, and the arguments of the op's own blocks."""
    return results(op) + [argument for block in blocks(op) for argument in block.arguments]


def read_by(op: Op) -> list[Value]:
    """The operands, and those of the ops in its regions."""
    return [value for each in walk(op) for value in operands(each)]


def replace_op(op: Op, *values: Value) -> None:
    """Put a value in the place of each result, and erase the op."""
    for old, new in zip(results(op), values, strict=True):
        old.replace_all_uses_with(new)
    op.erase()


def copy_of(op: Op) -> Op:
    """A copy that stands in no block. It shares the data of its constants."""
    return op.clone(ip=False).operation


def parent_of(op: Op) -> Op | None:
    # The bindings raise for an op that was cloned, parsed alone or taken out of its block.
    return op.parent if op.attached else None


def block_ops(block: Block) -> list[Op]:
    return [view.operation for view in block.operations]


def blocks(op: Op) -> list[Block]:
    """The blocks of the op's own regions."""
    return [block for region in op.regions for block in region.blocks]


def walk(root: Op) -> list[Op]:
    """`root` and every op inside it, each before the ops in its regions, in source order."""
    if not len(root.regions):
        return [root]
    ir = ir_of(root)
    found: list[Op] = []
    advance = ir.WalkResult.ADVANCE

    def visit(op: Op) -> Any:
        found.append(op)
        return advance

    try:
        root.walk(visit, ir.WalkOrder.PRE_ORDER)
    except RuntimeError as error:
        # The bindings keep only the text of an exception in the callback.
        for kind in (KeyboardInterrupt, MemoryError):
            if kind.__name__ in str(error):
                raise kind from None
        raise
    return found


def functions(*roots: Op) -> list[Op]:
    """Each function with a body at or below the roots, through nested modules."""
    found, pending = [], [*reversed(roots)]
    while pending:
        op = pending.pop()
        if "function_type" in op.attributes:
            if blocks(op):
                found.append(op)
        elif len(op.regions):
            pending.extend(inner for block in blocks(op)[::-1] for inner in block_ops(block)[::-1])
    return found


def erase_dead(
    candidates: Iterable[Op], erase: Callable[[Op], None] = lambda op: op.erase()
) -> int:
    """Erase the pure, unused ops among `candidates` and those that only fed them; count them."""
    pending = dict.fromkeys(candidates)
    erased = 0
    while pending:
        op, _ = pending.popitem()
        if not is_pure(op) or any(map(is_used, results(op))):
            continue
        for source in map(producer, operands(op)):
            if source is not None and source != op:
                pending[source] = None
        erase(op)
        erased += 1
    return erased
