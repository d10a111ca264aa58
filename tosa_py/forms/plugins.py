"""The integer forms that plugins give their own ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import declare_pure, own_name
from tosa_py.pipeline.decompositions import check_own_name
from tosa_py.rewrite.site import Site


class Quantized(NamedTuple):
    """Integers q, of type i8 or i16, that stand for `(q - zero_point) * scale`."""

    scale: float
    zero_point: int
    element: str
    #: None for the result, which the form is to build.
    value: Value | None = None


Build = Callable[[Site, list[Quantized | None], Quantized], Any]
F = TypeVar("F", bound=Build)


class PluginForm(NamedTuple):
    build: Build
    #: How many of the result's steps its integers may be from the exact value.
    error: float


_forms: dict[str, PluginForm] = {}


def integer_form(name: str, *, error: float = 1.0) -> Callable[[F], F]:
    """Decorator: register a function that computes a float op of a plugin on integers.

    It gets the op's `Site`, a `Quantized` for each operand, and one for the result, and returns the
    result's integers. For a constant, or an operand that is no float, it gets None.
    """
    check_own_name(name, "integer_form")
    if type(error) not in (int, float) or not error >= 0:
        raise TosaPyError(f"the error of an integer form is a number of steps, not {error!r}")

    def register(function: F) -> F:
        if name in _forms:
            raise TosaPyError(f"{name} has an integer form already")
        _forms[name] = PluginForm(function, error)
        declare_pure(name)
        return function

    return register


def plugin_form(op: Op) -> PluginForm | None:
    return _forms.get(own_name(op)) if _forms else None
