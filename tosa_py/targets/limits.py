"""A limit as a target file states it: conditions on facts about an op.

This is the vocabulary. `legality/facts.py` measures each fact, and docs/targets.md explains it.
"""

from __future__ import annotations

import re
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

Scalar = bool | int | float | str

#: Each fact, with the kind of its values, and words for an op that has such a value.
FACTS: dict[str, tuple[type, str]] = {
    "input-type": (str, "on {}"),
    "result-type": (str, "into {}"),
    "producer": (str, "that reads from {}"),
    "readers": (str, "whose result goes to {}"),
    "sources": (str, "straight after {}"),
    "consumers": (str, "straight before {}"),
    "siblings": (str, "of a tensor that {} reads too"),
    "source-channels": (int, "of a tensor that was written with {} channels"),
    "broadcast-operands": (int, "that broadcasts {} operands"),
    "whole-factors": (bool, "of narrow operands with unequal whole factors"),
    "chained-table-bytes": (int, "in a chain of ops with {} bytes of tables"),
    "uses": (int, "whose result is read {} times"),
    "shared-by": (int, "whose result {} ops share"),
    "tied-weights": (bool, "whose weights another op reads in another way"),
    "shared-results": (str, "of an {} that is an argument, or has another use"),
    "shared-channels": (int, "of {} channels of i32 that are an argument, or have another use"),
    "reader-batch": (int, "before an op with a batch of {}"),
    "reader-stride": (int, "before a convolution with a stride of {}"),
    "reader-zero-point": (int, "before a convolution with a zero point of {}"),
    "inputs": (int, "of {} tensors"),
    "rank": (int, "on {} axes"),
    "largest-axis": (int, "with an axis of {}"),
    "bytes": (int, "on a tensor of {} bytes"),
    "batch": (int, "with a batch of {}"),
    "channels": (int, "over {} channels"),
    "copied-channels": (int, "that copies {} channels"),
    "pixels": (int, "on {} pixels"),
    "axes-after": (int, "along an axis that has {} more after it"),
    "axis-length": (int, "over {} values"),
    "size-before-axis": (int, "with {} elements before its axis"),
    "size-after-axis": (int, "with {} elements after its axis"),
    "stride": (int, "with a stride of {}"),
    "dilation": (int, "with a dilation of {}"),
    "padding": (int, "with a padding of {}"),
    "kernel": (int, "with a kernel {} long"),
    "kernel-height": (int, "with a kernel {} high"),
    "kernel-depth": (int, "with a kernel {} deep"),
    "kernel-area": (int, "with a kernel of {} pixels"),
    "terms": (int, "that sums {} products"),
    "weight-sum": (int, "whose weights add up to {}"),
    "bias-bits": (int, "with a bias of {} bits"),
    "constant-weights": (bool, "with weights or a bias from run time"),
    "constant-parameters": (bool, "with a parameter from run time"),
    "scale": (int, "by a factor of {}"),
    "upsampling": (int, "that repeats each pixel {} times"),
    "merged-axis": (int, "whose axes merge into one of {}"),
    "kept-last-axis": (int, "that keeps a last axis of {}"),
    "wraps": (bool, "of values that may not fit"),
    "stride-pair": (str, "with strides of {}"),
    "result-strides": (int, "whose result is {} strides long"),
    "nesting": (int, "inside {} regions"),
}
#: Other passes would undo what gets around a limit on these, so only the last step asks.
SEPARABLE = (
    "sources",
    "consumers",
    "siblings",
    "tied-weights",
    "shared-results",
    "shared-channels",
)
#: The facts that need no name of their own.
PLAIN_FACT = re.compile(
    r"attribute\.(?P<attribute>\w+)"
    r"|(?:operand(?P<operand>\d{1,3})|result)\.(?P<part>type|rank|shape|dim\d|constant|values)"
)
ELEMENT = (
    r"[su]?i(1|2|4|8|16|32|48|64)|index|bf16|tf32|f(16|32|64)"
    r"|f[468]E\dM\d(FN|FNU|FNUZ|B11FNUZ)?"
)
_NEIGHBOUR_FACTS = ("producer", "readers", "sources", "consumers", "siblings")
_OP = r"\w+\.[\w.]+"
#: For the facts whose values are names: the fact, the names that it can have, and words for those.
_NAMES = (
    (r".*[-._]type|shared-results", ELEMENT, 'element types such as "i8" or "f32"'),
    ("producer", rf"{_OP}|an argument", 'op names such as "tosa.conv2d", or "an argument"'),
    ("readers|sources|consumers|siblings", _OP, 'op names such as "tosa.rescale"'),
    ("stride-pair", r"(\d+|-)x(\d+|-)", 'pairs such as "2x2" or "-x1"'),
    (r"attribute\.mode", "NEAREST_NEIGHBOR|BILINEAR", ""),
    (r"attribute\.nan_mode", "PROPAGATE|IGNORE", ""),
    (r"attribute\.rounding_mode", "SINGLE_ROUND|INEXACT_ROUND|DOUBLE_ROUND", ""),
    (
        r".*\.values|attribute\.(axis|perms|kernel|stride|dilation|\w*pad|m.._val)",
        "(?!)",
        "numbers",
    ),
    (r"attribute\.(round|per_channel|scale32|\w+_unsigned|local_bound)", "(?!)", "true or false"),
)
_KEYS = ("ops", "when", "unless", "require", "advice", "unsettled")


class Condition(NamedTuple):
    """A fact is one of `choices`, or if there are none lies between the bounds."""

    fact: str
    choices: tuple[Scalar, ...] = ()
    least: float = float("-inf")
    most: float = float("inf")
    #: It is none of the choices instead.
    is_negated: bool = False

    def holds_for(self, value: Scalar) -> bool:
        if self.choices:
            return (value in self.choices) != self.is_negated
        return not isinstance(value, str) and self.least <= value <= self.most


class Limit(NamedTuple):
    """An op for which all of `when` hold, and not all of `unless`, must meet all of `require`."""

    name: str
    #: Empty for every op but constants.
    ops: tuple[str, ...]
    when: tuple[Condition, ...]
    unless: tuple[Condition, ...]
    require: tuple[Condition, ...]
    advice: str
    #: The compiler takes an op past this limit, but its result is in doubt.
    unsettled: bool

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return (*self.when, *self.unless, *self.require)

    @property
    def named_ops(self) -> list[str]:
        """Its own, and the neighbours that its conditions name."""
        neighbours = (each for each in self.conditions if each.fact in _NEIGHBOUR_FACTS)
        names = [str(name) for each in neighbours for name in each.choices]
        return [*self.ops, *(name for name in names if re.fullmatch(_OP, name))]


def parse_limit(name: str, table: Any) -> Limit | None:
    """None for `false`, which lifts an inherited limit. Raises ValueError with the fault."""
    if table is False:
        return None
    if not isinstance(table, Mapping):
        raise ValueError("it must be a table, or false to lift the parent's")
    for key in table:
        if key not in _KEYS:
            raise ValueError(f"unknown key '{key}'; the keys are {', '.join(_KEYS)}")
    ops, advice = table.get("ops", ()), table.get("advice", "")
    if not isinstance(ops, list | tuple) or not all(
        isinstance(op, str) and re.fullmatch(_OP, op) for op in ops
    ):
        raise ValueError("""'ops' takes a list of op names, such as ["tosa.conv2d"]""")
    if not isinstance(advice, str) or not advice.isprintable():
        raise ValueError("'advice' takes one line of text")
    if not isinstance(unsettled := table.get("unsettled", False), bool):
        raise ValueError("'unsettled' takes true or false")
    when, unless, require = (_conditions(key, table.get(key, {})) for key in _KEYS[1:4])
    if not require:
        raise ValueError("it needs a 'require', such as require.stride = { max = 2 }")
    return Limit(name, tuple(ops), when, unless, require, advice, unsettled)


def _conditions(key: str, table: Any) -> tuple[Condition, ...]:
    if not isinstance(table, Mapping):
        raise ValueError(f"'{key}' takes a table of facts")
    facts = {}
    for fact, value in table.items():
        # TOML reads `require.operand1.rank` as a table in a table.
        if re.fullmatch(r"attribute|result|operand\d+", str(fact)) and isinstance(value, Mapping):
            facts.update({f"{fact}.{part}": each for part, each in value.items()})
        else:
            facts[str(fact)] = value
    return tuple(_condition(*each) for each in facts.items())


def _condition(fact: str, value: Any) -> Condition:
    kind = _kind_of(fact)
    if (
        isinstance(value, Mapping)
        and set(value) == {"not"}
        and not isinstance(value["not"], Mapping)
    ):
        return _condition(fact, value["not"])._replace(is_negated=True)
    if isinstance(value, Mapping):
        bounds_only = value and set(value) <= {"min", "max"} and kind in (int, None)
        if bounds_only and all(type(each) in (int, float) for each in value.values()):
            least, most = value.get("min", float("-inf")), value.get("max", float("inf"))
            if least <= most:
                return Condition(fact, (), least, most)
    else:
        choices = tuple(value) if isinstance(value, list | tuple) else (value,)
        kinds = (kind,) if kind else (bool, int, float, str)
        if choices and all(type(each) in kinds for each in choices):
            _check_names(fact, [each for each in choices if isinstance(each, str)])
            return Condition(fact, choices)
    expected = {bool: "true or false", str: "a name or a list of names"}.get(
        kind or int, "a number, a list of them, or { min = ..., max = ... }"
    )
    raise ValueError(f"'{fact}' takes {expected}, not {reprlib.repr(value)}")


def _check_names(fact: str, names: list[str]) -> None:
    """A name that no op can have would turn the limit off."""
    for facts, pattern, words in _NAMES:
        for name in names if re.fullmatch(facts, fact) else ():
            if not re.fullmatch(pattern, name):
                expected = words or pattern.replace("|", " or ")
                raise ValueError(f"'{fact}' takes {expected}, not {reprlib.repr(name)}")


def _kind_of(fact: str) -> type | None:
    if fact in FACTS:
        return FACTS[fact][0]
    if plain := PLAIN_FACT.fullmatch(fact):
        return {"type": str, "constant": bool, "values": None, None: None}.get(plain["part"], int)
    import difflib

    nearest = difflib.get_close_matches(fact[:100], FACTS, 1, 0)
    raise ValueError(f"unknown fact '{fact}'; did you mean '{nearest[0]}'?")
