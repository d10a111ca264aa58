"""Carry shapes through a module. A callee gets a copy for each set of shapes that it is given."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from tosa_py.errors import TosaPyError
from tosa_py.ir.attributes import make_attribute, scalar_attr
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.diagnostics import error_at, verify
from tosa_py.ir.graph import block_ops, blocks, defined_by, functions, operands, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.shapes.inference import Follower, Inference, Shapes
from tosa_py.ir.shapes.refining import is_size_op, refine, take_branches
from tosa_py.ir.shapes.sizes import as_sizes, declared_sizes, key_of
from tosa_py.ir.signature import (
    arguments,
    enclosing_module,
    function_type,
    is_public,
    references,
    set_symbol_name,
    symbol_name,
)
from tosa_py.ir.types import Shape, is_tensor, static_shape_of, type_shape

_Key = tuple[str, tuple[Shape | None, ...]]
# Calls deeper than this keep their types.
_DEEPEST_CALL = 64


def fix_shapes(root: Op, given: Mapping[Value, Shape], custom: Follower = lambda *_: None) -> int:
    """Give these arguments of functions their shapes, and every value the shape that follows.

    `custom` may know the results of an op without a rule, which then takes new types.
    Returns how many types changed. After a `TosaPyError` the module may be half changed.
    """
    if not given and not _has_work(root):
        return 0
    modules = [op for op in walk(root) if op.name == "builtin.module"]
    changed = sum(_Module(each, root, custom).fix(given) for each in modules)
    try:
        verify(root)
    except TosaPyError as error:
        first = error.diagnostics[0]
        raise TosaPyError(f"with these shapes, {first.message}", first.position) from None
    return changed


def open_values(root: Op) -> Iterator[tuple[Op, Value]]:
    """Each tensor whose shape is not static, with the op that defines it."""
    for op in walk(root):
        for value in defined_by(op):
            if is_tensor(value) and static_shape_of(value) is None:
                yield op, value


def _has_work(root: Op) -> bool:
    ops = walk(root)
    if any(map(is_size_op, {op.name for op in ops})):
        return True
    # An open argument alone gives none: only what is computed from it could be refined.
    values = {value.type: value for op in ops for value in results(op)}.values()
    return any(is_tensor(value) and static_shape_of(value) is None for value in values)


class _Module:
    def __init__(self, module: Op, root: Op, custom: Follower) -> None:
        self._module, self._root, self._custom = module, root, custom
        own = [op for op in functions(module) if enclosing_module(op) == module]
        self._functions = {symbol_name(op): op for op in own if op.name == "func.func"}
        self._others = [op for op in own if op.name != "func.func"]
        self._results: dict[_Key, Shapes | None] = {}
        self._copies: dict[_Key, Op] = {}
        self._active: list[str] = []
        self._changed = 0
        self._followed: set[str] = set()

    def fix(self, given: Mapping[Value, Shape]) -> int:
        mentioned = set(references(self._root))
        # Callers come first, so that they copy a function before it changes.
        for function in [*self._others, *self._callers_first()]:
            name = symbol_name(function)
            shapes = [as_sizes(given[x]) if x in given else None for x in arguments(function)]
            is_given = any(shape is not None for shape in shapes)
            mentions = references(self._root).get(name, []) if name in mentioned else []
            if mentions and is_given:
                mentions = self._leave_to_copy(function, mentions)
            if mentions or is_given or is_public(function) or not self._give_way(function):
                self._refine(function, shapes, keeps_type=bool(mentions))
        return self._changed

    def _callers_first(self) -> list[Op]:
        order, seen = [], set()
        pending = [(name, False) for name in self._functions]
        while pending:
            name, is_done = pending.pop()
            if is_done:
                order.append(self._functions[name])
            elif name in self._functions and name not in seen:
                seen.add(name)
                calls = [op for op in walk(self._functions[name]) if op.name == "func.call"]
                pending += [(name, True), *((scalar_attr(op, "callee"), False) for op in calls)]
        return order[::-1]

    def _leave_to_copy(self, function: Op, mentions: Sequence[Op]) -> list[Op]:
        """Let the calls that remain run a copy, since the function itself takes new shapes."""
        for op in mentions:
            if op.name != "func.call" or enclosing_module(op) != self._module:
                message = f"@{symbol_name(function)} cannot change its type, since this op names it"
                raise error_at(op, message)
        name, copy = symbol_name(function), self._copy(function)
        for op in references(self._root)[name]:
            _set_callee(op, symbol_name(copy))
        return []

    def _give_way(self, function: Op) -> bool:
        """Put a copy in the place of a private function that nothing calls any more."""
        name = symbol_name(function)
        copy = next((op for key, op in self._copies.items() if key[0] == name), None)
        if copy is not None:
            for call in references(self._root).get(symbol_name(copy), []):
                _set_callee(call, name)
            del self._functions[name]
            function.erase()
            set_symbol_name(copy, name)
        return copy is not None

    def _copy(self, function: Op) -> Op:
        members = block_ops(blocks(self._module)[0])
        taken = {scalar_attr(op, "sym_name") for op in members}
        names = (f"{symbol_name(function)}_{number}" for number in count(1))
        copy = function.clone(ir_of(function).InsertionPoint(function)).operation
        set_symbol_name(copy, next(name for name in names if name not in taken))
        copy.attributes["sym_visibility"] = make_attribute("private", copy.context)
        return copy

    def _refine(self, function: Op, shapes: Shapes, keeps_type: bool, name: str = "") -> None:
        self._active.append(name or symbol_name(function))
        while (known := Inference(function, shapes, self._follow)).taken:
            take_branches(function, known)
        calls = [op for op in walk(function) if op.name == "func.call"]
        copies = {symbol_name(x) for call in calls if (x := self._redirect(call, known))}
        self._active.pop()

        def adapts(op: Op) -> bool:
            if op.name == "func.call":
                return scalar_attr(op, "callee") in copies
            if op.name == "func.return":
                return not keeps_type and known.results is not None
            return op.name in self._followed

        self._changed += refine(function, known, adapts)

    def _follow(self, op: Op, given: Shapes) -> Shapes | None:
        if op.name != "func.call":
            if (found := self._custom(op, given)) is not None:
                self._followed.add(op.name)
            return found
        name = scalar_attr(op, "callee")
        if name not in self._functions or name in self._active:
            return None
        key = name, key_of(given)
        if key not in self._results and len(self._active) < _DEEPEST_CALL:
            self._active.append(name)
            self._results[key] = Inference(self._functions[name], given, self._follow).results
            self._active.pop()
        return self._results.get(key)

    def _redirect(self, call: Op, known: Inference) -> Op | None:
        """Make the call run a copy that has its shapes, if they say more than its types."""
        name, given = scalar_attr(call, "callee"), known.shapes_of(operands(call))
        if name not in self._functions or name in self._active:
            return None
        values, key = [*operands(call), *results(call)], (name, key_of(given))
        is_new = key_of(known.shapes_of(values)) != key_of(map(declared_sizes, values))
        if not is_new or key not in self._results:
            return None
        if key not in self._copies:
            copy = self._copies[key] = self._copy(self._functions[name])
            self._refine(copy, given, keeps_type=False, name=name)
        copy = self._copies[key]
        _set_callee(call, symbol_name(copy))
        for value, type_ in zip(results(call), function_type(copy)[1], strict=True):
            known.settle(value, type_shape(type_))
        return copy


def _set_callee(call: Op, name: str) -> None:
    call.attributes["callee"] = ir_of(call).FlatSymbolRefAttr.get(name, call.context)
