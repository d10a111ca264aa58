"""What the pass does to the whole module before each sweep of its patterns."""

from __future__ import annotations

import numpy as np

from tosa_py.analysis.constants import constant_values, stored_constant
from tosa_py.analysis.moves import MOVES, behind_rearrangements
from tosa_py.analysis.norms import find_norms
from tosa_py.analysis.qdq.chains import Chain
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.softmax import find_softmaxes
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.constants import distinct
from tosa_py.ir.graph import block_ops, blocks, functions, operands, results, users, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import symbol_name
from tosa_py.ir.traits import CONVOLUTION_OPS, REDUCTION_OPS, is_pure
from tosa_py.ir.types import bit_width
from tosa_py.rewrite.site import FROZEN, Marks

#: The mark of values in which no later op can tell -0 from 0.
SIGNLESS_ZERO = "signless zero"
#: That of values which constants alone determine.
CONSTANT = "constant"

# Every Q and every DQ has one of these.
_ROUNDS_OR_CASTS = frozenset({"tosa.cast", "tosa.select", "quant.qcast", "quant.dcast"})
_BIAS_READERS = CONVOLUTION_OPS | {"tosa.add", "tosa.sub"}
_TELL_ZEROS_APART = frozenset({"tosa.reciprocal", "tosa.rsqrt", "tosa.pow"})
_FORGET_SIGN = frozenset(
    f"tosa.{name}"
    for name in ("abs", "cos", "equal", "exp", "greater", "greater_equal", "log", "sigmoid")
)


def survey(root: Op) -> Marks:
    """Merge equal ops, and mark the values that patterns must know of."""
    marks: Marks = {FROZEN: set(), SIGNLESS_ZERO: set(), CONSTANT: set()}
    everything = walk(root)
    called = {op.attributes["callee"].value for op in everything if op.name == "func.call"}  # type: ignore[attr-defined]
    for function in functions(root):
        ops = walk(function)
        marks[CONSTANT] |= constant_values(ops)
        marks[FROZEN] |= _rows_of_one(function, ops)
        if any(op.name in _ROUNDS_OR_CASTS for op in ops):
            marks[FROZEN] |= _quantization(function, marks[CONSTANT])
        _merge_equal_ops(ops, marks[FROZEN])
        marks[SIGNLESS_ZERO] |= _signless(walk(function), symbol_name(function) in called)
    return marks


def _quantization(function: Op, constants: set[Value]) -> set[Value]:
    """The results of the ops that spell a Q or a DQ."""
    chains = recognize(function).chains()
    kept = [chain for chain in chains if (bit_width(chain.storage) or 0) <= 16]
    if len(kept) < len(chains):
        is_quantized = bool(kept)
        inner = {op.result for chain in chains for op in chain.ops}
        kept += [
            chain
            for chain in set(chains).difference(kept)
            if chain.input not in constants or (is_quantized and _is_bias(chain, constants, inner))
        ]
    frozen = {op.result for chain in kept for op in chain.ops}
    for factor in (v for chain in kept for op in chain.ops for v in operands(op)[:2]):
        # Folding it would round the scale.
        value, op, _ = behind_rearrangements(factor)
        if op is not None and op.name == "tosa.reciprocal" and value in constants:
            frozen.add(value)
    return frozen


def _is_bias(chain: Chain, constants: set[Value], in_chains: set[Value]) -> bool:
    """Index arithmetic on wide constants has the ops of a Q or a DQ too, but other readers."""
    pending, seen = [chain.result], set[Value]()
    while pending:
        for op in users(pending.pop()):
            if op.name in _BIAS_READERS and op.result not in constants:
                return True
            for value in (set(results(op)) & constants) - seen:
                if op.name in MOVES or op.name == "tosa.cast" or value in in_chains:
                    seen.add(value)
                    pending.append(value)
    return False


def _rows_of_one(function: Op, ops: list[Op]) -> set[Value]:
    """Reductions of one element, without which a softmax or a norm would not be recognized."""
    idle = {
        op.result
        for op in ops
        if op.name in REDUCTION_OPS and op.operands[0].type == op.result.type
    }
    if not idle:
        return idle
    layers = [each.ops for each in find_softmaxes(function).values()]
    layers += [each.ops for each in find_norms(function, recognize(function)).values()]
    return idle & {op.result for layer in layers for op in layer}


def _merge_equal_ops(ops: list[Op], frozen: set[Value]) -> None:
    """Unlike `--cse`, it stays within a block: TOSA allows a body no value from outside."""
    for block in [block for op in ops if len(op.regions) for block in blocks(op)]:
        first: dict[tuple[object, ...], Value] = {}
        for op in block_ops(block):
            if not is_pure(op) or len(op.results) != 1 or op.name == "tosa.identity":
                continue
            if (value := op.result) not in frozen:
                key = op.name, value.type, *operands(op), *attributes_of(op).items()
                if (earlier := first.setdefault(key, value)) is not value:
                    value.replace_all_uses_with(earlier)
                    op.erase()


def _signless(ops: list[Op], is_called: bool) -> set[Value]:
    """A zero's sign shows only where it reaches a division, as the sign of an infinity."""
    signed: set[Value] = set()
    found = set()
    for op in reversed(ops):
        name, made = op.name, results(op)
        if name in _TELL_ZEROS_APART or not is_pure(op):
            if is_called or name != "func.return":
                signed.update(operands(op))
        elif signed.isdisjoint(made):
            found.update(made)
        elif name not in _FORGET_SIGN and not _hides_sign(op):
            signed.update(operands(op))
    return found


def _hides_sign(op: Op) -> bool:
    if op.name == "tosa.mul":
        return bool(op.operands[0] == op.operands[1])
    addends = map(stored_constant, operands(op)) if op.name in ("tosa.add", "tosa.sub") else ()
    return any(each is not None and np.all(distinct(each) != 0) for each in addends)
