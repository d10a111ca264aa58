"""What can still be done for transposes that the global planner cannot dissolve.

Those have an unranked tensor, a rank above 6, or declared dims that differ from their input's.
"""

from __future__ import annotations

from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import replace_op
from tosa_py.passes.transposes.block_graph import TRANSPOSE, BlockGraph, OpNode
from tosa_py.passes.transposes.permutations import is_identity, permute


def simplify_irregular(graph: BlockGraph, irregular: list[OpNode]) -> bool:
    """Merge or drop some; if so, say so: the graph is then out of date."""
    stuck = {node for node in irregular if node.name == TRANSPOSE}
    merged = False
    for node in graph.nodes if stuck else ():
        above = node.inputs[0].producer if node.name == TRANSPOSE else None
        if above is not None and above.name == TRANSPOSE and stuck & {node, above}:
            merged |= _merge(above, node)
    if merged:
        return True
    identities = [n.op for n in irregular if n in stuck and is_identity(ints_attr(n.op, "perms"))]
    for op in identities:
        source = op.operands[0]
        if source.type != op.result.type:
            source = Builder(op).op("tosa.identity", [source], op.result.type)
        replace_op(op, source)
    return bool(identities)


def _merge(first: OpNode, second: OpNode) -> bool:
    """second(first(x)) == both(x), which is a gain if `first` then dies or `both` does nothing."""
    one, other = ints_attr(first.op, "perms"), ints_attr(second.op, "perms")
    if len(one) != len(other) or first.output is None:
        return False
    both = permute(one, other)
    if len(first.output.uses) > 1 and not is_identity(both):
        return False
    op = second.op
    op.operands[0] = first.op.operands[0]
    op.attributes["perms"] = ir_of(op).DenseI32ArrayAttr.get(list(both), op.context)
    return True
