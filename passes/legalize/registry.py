"""What a legalization rule is, and which rules apply to a target."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.attributes import attributes_of, enum_attr, ints_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Attribute, Op, Type, Value
from tosa_py.ir.types import Shape, element_of, shape_of
from tosa_py.passes.legalize.folding import folded_constant
from tosa_py.pipeline.plugins import describe_exception, raised_at
from tosa_py.targets import Target
from tosa_py.targets.catalog import GENERIC

#: Below the default, so that a user's rule comes before a built-in one for the same target.
BUILT_IN_PRIORITY = -10
_BUILT_IN_MODULES = ("channels", "ethos_u", "tosa_1_0", "vnni")


class Decline(Exception):
    """Raise or return this from a rule, with the reason, to leave the op to the next rule."""


class Deferred(Exception):
    """The rule will take this op together with its reader, so no other rule may have it."""


@dataclass(frozen=True)
class Site:
    """What a rule gets: one op, to read and not to change, and a builder for its replacement."""

    op: Op
    target: Target
    builder: Builder

    @property
    def operands(self) -> list[Value]:
        """As the rules for earlier ops have left them."""
        return operands(self.op)

    @property
    def operand_types(self) -> list[Type]:
        return [value.type for value in operands(self.op)]

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in results(self.op)]

    @property
    def attributes(self) -> dict[str, Attribute]:
        """MLIR's attributes, which a builder takes as they are."""
        return attributes_of(self.op)

    def attribute(self, name: str, default: Any = None) -> Any:
        """A number, string or type; a tuple for an array; the name of an enum's case."""
        attribute = self.op.attributes.get(name)
        if attribute is None:
            return default
        if re.fullmatch(r"Dense\w+ArrayAttr", type(attribute).__name__):
            return ints_attr(self.op, name)
        if type(attribute).__name__ == "Attribute" and str(attribute).startswith("#tosa."):
            return enum_attr(self.op, name)
        return getattr(attribute, "value", attribute)

    def constant(self, value: Value) -> Array | None:
        """The read-only elements of a constant, also behind ops that only move them."""
        return folded_constant(value)

    def shape(self, value: Value) -> Shape | None:
        """The dims, with -1 for `?`; None if the value is unranked."""
        return shape_of(value)

    def element(self, value: Value) -> str:
        """The name of the element type, such as `f32`."""
        return element_of(value)


F = TypeVar("F", bound=Callable[[Site], Any])


@dataclass(frozen=True)
class Rule:
    name: str
    ops: tuple[str, ...]
    targets: tuple[str, ...]
    priority: int
    function: Callable[[Site], Any]
    when: Callable[[Target], bool] | None

    @property
    def summary(self) -> str:
        """The first paragraph of the function's docstring."""
        return " ".join((self.function.__doc__ or "").strip().partition("\n\n")[0].split())

    def applies_to(self, target: Target) -> bool:
        if set(self.targets).isdisjoint(target.lineage):
            return False
        try:
            return self.when is None or bool(self.when(target))
        except Exception as error:
            problem = f"fails for target {target.name}: {describe_exception(error)}"
            raise TosaPyError(
                f"the condition of rule '{self.name}' {problem}", raised_at(error)
            ) from error

    def rank(self, target: Target) -> tuple[int, int]:
        """The lowest goes first."""
        distance = min(at for at, name in enumerate(target.lineage) if name in self.targets)
        return distance, -self.priority


_rules: dict[str, Rule] = {}


def legalization(
    *ops: str,
    target: str | Iterable[str] | None = None,
    name: str | None = None,
    priority: int = 0,
    when: Callable[[Target], bool] | None = None,
) -> Callable[[F], F]:
    """Decorator: register a function from a `Site` to the values that replace the op's results.

    The rule applies to `target` and its descendants; without one, to all. `when` narrows that down
    further, by capability for example. `name` defaults to the function's, with dashes.
    """
    if not ops or not all(isinstance(op, str) and re.fullmatch(r"\w+\.[\w.]+", op) for op in ops):
        raise TosaPyError('a rule needs the full names of its ops: @legalization("tosa.add")')
    several = isinstance(target, Iterable) and not isinstance(target, str)
    targets = tuple(target) if several else (GENERIC if target is None else target,)  # type: ignore[arg-type]
    names = tuple(each for each in targets if isinstance(each, str))
    if not names or names != targets:
        raise TosaPyError(f"a rule's target is a name or a list of names, not {target!r}")
    if not isinstance(priority, int):
        raise TosaPyError(f"a rule's priority is a whole number, not {priority!r}")

    def register(function: F) -> F:
        chosen = name or getattr(function, "__name__", "").strip("_").replace("_", "-")
        if not re.fullmatch(r"[\w.-]+", chosen):
            raise TosaPyError(f"'{chosen}' cannot name a rule; pass name= a word with dashes")
        if chosen in _rules:
            raise TosaPyError(f"two rules are named '{chosen}'; give one another name=")
        _rules[chosen] = Rule(chosen, tuple(dict.fromkeys(ops)), names, priority, function, when)
        return function

    return register


@cache
def _load_built_in_rules() -> None:
    for module in _BUILT_IN_MODULES:
        importlib.import_module(f"tosa_py.passes.legalize.rules.{module}")


def all_rules() -> list[Rule]:
    _load_built_in_rules()
    return sorted(_rules.values(), key=lambda rule: rule.name)


def rules_for(target: Target) -> list[Rule]:
    """The rules that apply, in the order in which they are tried."""
    found = [rule for rule in all_rules() if rule.applies_to(target)]
    return sorted(found, key=lambda rule: rule.rank(target))
