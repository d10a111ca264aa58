"""What a plugin's own op computes, as other ops, which the checker, JIT and evaluator can run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.diagnostics import error_at, verify
from tosa_py.ir.graph import operands, producer, replace_op, results, walk
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.outlining import builder_in, copy_ops, new_function, set_returned
from tosa_py.ir.traits import declare_pure, own_name
from tosa_py.ir.types import DYNAMIC, element_type_of, is_tensor, shape_of
from tosa_py.pipeline.plugins import describe_exception, failure_at, load_installed_plugins

F = TypeVar("F", bound=Callable[[Op, Builder], Any])

_CONSTANTS = (*CONSTANT_OPS, "tosa.const_shape")
_decompositions: dict[str, Callable[[Op, Builder], Any]] = {}


def decomposition(name: str) -> Callable[[F], F]:
    """Decorator: register a function from an op and a `Builder` to values equal to its results.

    `name` is the op's own, or `DOMAIN.OPERATOR` for a `tosa.custom`.
    """
    check_own_name(name, "decomposition")

    def register(function: F) -> F:
        if name in _decompositions:
            raise TosaPyError(f"{name} has a decomposition already")
        _decompositions[name] = function
        declare_pure(name)
        return function

    return register


def check_own_name(name: object, decorator: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"(?!(tosa|func|builtin)\.).*\..*", name):
        raise TosaPyError(
            f'@{decorator} takes the name of an op of your own, such as "acme.gelu"; '
            "for a tosa.custom, that is its domain_name, a dot and its operator_name"
        )


def has_decomposition(op: Op) -> bool:
    if op.name.startswith(("tosa.", "func.", "builtin.")) and op.name != "tosa.custom":
        return False
    load_installed_plugins()
    return own_name(op) in _decompositions


def undefined(op: Op, runner: str) -> TosaPyError:
    """The error for an op that a plugin could define, and none does."""
    name = own_name(op)
    what = (
        f"the tosa.custom '{name}'" if op.name == "tosa.custom" else f"'{name}', which is not TOSA"
    )
    return error_at(
        op,
        f"{runner} cannot run {what}; say what it computes with @tosa_py.decomposition({name!r}) "
        "in a plugin, and load that with --load-pass-plugin or tosa_py.load_plugin",
    )


def decompose(root: Op) -> None:
    """Replace each op that has a decomposition."""
    _decompose(walk(root)[1:], ())


def decomposed_function(op: Op, types: Sequence[Type]) -> tuple[Any, Op]:
    """A function that computes the op on operands of these types, after the module that owns it."""
    module = ir_of(op).Module.create(op.location)
    function, block = new_function(builder_in(module.operation), "decomposed", types)
    copies: dict[Value, Value] = dict(zip(operands(op), block.arguments, strict=True))
    # The decomposition may read a constant operand, as it can in the op's own place.
    sources = dict.fromkeys(filter(None, map(producer, operands(op))))
    copy_ops([*(each for each in sources if each.name in _CONSTANTS), op], block, copies)
    set_returned(function, [copies[value] for value in results(op)])
    decompose(function)
    return module, function


def _decompose(ops: Sequence[Op], enclosing: tuple[str, ...]) -> None:
    # An op in a region comes before the op that holds it, which takes it along when it goes.
    for op in [op for op in reversed(ops) if has_decomposition(op)]:
        name, builder = own_name(op), Builder(op)
        if name in enclosing:
            raise error_at(op, f"the decomposition of {name} leads back to {name}")
        try:
            with op.context, op.location:
                returned = _decompositions[name](op, builder)
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:
            raise failure_at(op, f"the decomposition of {name} failed", error) from error
        replace_op(op, *_checked(op, returned, builder))
        _decompose(builder.created, (*enclosing, name))


def _checked(op: Op, returned: Any, builder: Builder) -> list[Value]:
    def fault(problem: str) -> TosaPyError:
        return error_at(op, f"the decomposition of {own_name(op)} {problem}")

    ir, old = ir_of(op), results(op)
    if isinstance(returned, ir.Operation | ir.OpView):
        returned = returned.results
    values = list(returned) if isinstance(returned, list | tuple | ir.OpResultList) else [returned]
    if len(values) != len(old) or not all(isinstance(each, ir.Value) for each in values):
        raise fault(f"must return one value for each result, of which there are {len(old)}")
    if not set(old).isdisjoint(values + [x for new in builder.created for x in operands(new)]):
        raise fault("uses a result of the op itself")
    for new in builder.created:
        try:
            verify(new)
        except TosaPyError as error:
            raise fault(f"built an invalid op: {describe_exception(error)}") from None
    for index, (value, result) in enumerate(zip(values, old, strict=True)):
        if value.type != result.type:
            if not _may_be_alike(value, result):
                raise fault(f"returned {value.type} for result {index}, which is {result.type}")
            values[index] = builder.op("tensor.cast", [value], result.type)
    return values


def _may_be_alike(one: Value, other: Value) -> bool:
    if not (is_tensor(one) and is_tensor(other)) or element_type_of(one) != element_type_of(other):
        return False
    ours, theirs = shape_of(one), shape_of(other)
    if ours is None or theirs is None:
        return True
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(a == b or DYNAMIC in (a, b) for a, b in pairs)
