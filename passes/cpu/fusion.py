"""Group a block's ops into kernels: one convolution, matmul or pool, and elementwise ops.

An op joins a group if only that group reads it and it has the group's shape. Where the results of
two convolutions meet, as in a residual add, the later one joins. The earlier one is stored at its
narrowest.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tosa_py.ir.graph import producer, users
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import byte_size, element_of
from tosa_py.passes.cpu import winograd
from tosa_py.passes.cpu.channelwise import AveragePool, Channelwise, Depthwise, MaxPool
from tosa_py.passes.cpu.cpus import Cpu
from tosa_py.passes.cpu.elementwise import data_operands, has_vector_form
from tosa_py.passes.cpu.epilogue import Epilogue, elementwise_kernel
from tosa_py.passes.cpu.products import Product
from tosa_py.passes.cpu.tensors import Kernel, Tensors, dims
from tosa_py.passes.cpu.wide import WideProduct
from tosa_py.rewrite.site import Decline

Anchor = Product | Channelwise
_ANCHORS: dict[str, Callable[[Op, Tensors, Cpu], Anchor]] = {
    "tosa.conv2d": Product,
    "tosa.matmul": Product,
    "tosa.depthwise_conv2d": Depthwise,
    "tosa.max_pool2d": MaxPool,
    "tosa.avg_pool2d": AveragePool,
}
# An epilogue is emitted once for each pixel of a block, and LLVM's time grows faster than its size.
_MOST_OPS = 32


@dataclass(eq=False)
class Group:
    result: Value
    anchor: Anchor | None = None
    elementwise: list[Op] = field(default_factory=list)

    @property
    def ops(self) -> list[Op]:
        return [*(self.anchor.ops if self.anchor else []), *self.elementwise]

    def kernels(self, tensors: Tensors, cpu: Cpu, threads: int) -> list[Kernel]:
        if self.anchor is None:
            return [elementwise_kernel(Epilogue(self.elementwise, None, tensors), cpu)]
        epilogue = Epilogue(self.elementwise, self.anchor.ops[-1].result, tensors)
        if type(self.anchor) is Product and winograd.suits(self.anchor):
            return [winograd.kernel(self.anchor, epilogue, threads)]
        return self.anchor.kernels(epilogue, threads)


def find_groups(
    ops: Sequence[Op], tensors: Tensors, cpu: Cpu, declined: Callable[[Op, str], None]
) -> dict[Value, Group]:
    """The group of each result that a kernel computes."""
    anchors: dict[Value, Anchor] = {}
    fusible: dict[Value, Op] = {}
    for op in ops:
        if len(op.results) != 1 or tensors.array(op.result) is not None:
            continue
        if op.name in _ANCHORS:
            try:
                is_wide = op.name == "tosa.conv2d" and element_of(op.result) == "i48"
                anchor = (WideProduct if is_wide else _ANCHORS[op.name])(op, tensors, cpu)
                anchors[anchor.ops[-1].result] = anchor
                fusible[anchor.ops[-1].result] = op
            except Decline as reason:
                declined(op, str(reason))
        elif has_vector_form(op, tensors):
            fusible[op.result] = op
    stored = _stored_branches(fusible, anchors)
    groups: dict[Value, Group] = {}
    for value, op in reversed(fusible.items()):
        readers = {_group_to_join(user, value, groups, anchors) for user in users(value)}
        group = readers.pop() if len(readers) == 1 and value not in stored else None
        if (
            group is None
            or len(group.elementwise) >= _MOST_OPS
            or (value in anchors and group.anchor)
        ):
            group = Group(value)
        if value in anchors:
            group.anchor = anchors[value]
        else:
            group.elementwise.insert(0, op)
        groups[value] = group
    return groups | {op.result: groups[at] for at, each in anchors.items() for op in each.ops}


def _group_to_join(
    user: Op, value: Value, groups: dict[Value, Group], anchors: dict[Value, Anchor]
) -> Group | None:
    if len(user.results) != 1 or user.result in anchors or user.result not in groups:
        return None
    return groups[user.result] if dims(user.result) == dims(value) else None


def _stored_branches(fusible: dict[Value, Op], anchors: dict[Value, Anchor]) -> set[Value]:
    """Where to cut a branch that starts at an anchor and meets the branch of a later one."""
    origins: dict[Value, int] = {}
    stored = set()
    for position, (value, op) in enumerate(fusible.items()):
        if value in anchors:
            origins[value] = position
        elif branches := [each for each in data_operands(op) if each in origins]:
            origins[value] = max(origins[each] for each in branches)
            stored |= {
                _narrowest(x, fusible, anchors) for x in branches if origins[x] < origins[value]
            }
    return stored


def _narrowest(value: Value, fusible: dict[Value, Op], anchors: dict[Value, Anchor]) -> Value:
    """The smallest in the chain of ops with one input that ends in `value`."""
    chain = [value]
    while chain[-1] in fusible and chain[-1] not in anchors and len(chain) < _MOST_OPS:
        op = producer(chain[-1])
        assert op is not None
        inputs = [each for each in data_operands(op) if byte_size(each) > 4]
        if len(inputs) != 1:
            break
        chain.append(inputs[0])
    return min(chain, key=byte_size)
