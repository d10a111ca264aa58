"""A pass's options: typed dataclass fields, read from and written as `a=1 b=x,y flag`."""

from __future__ import annotations

import dataclasses
import re
import typing
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeVar

from tosa_py.errors import TosaPyError

T = TypeVar("T")

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_CLOSERS = {"{": "}", '"': '"', "'": "'"}


def option(default: T, help: str) -> T:
    """Declare a field of a pass as an option.

    Its type is bool, int, float, str, a Literal of strings, or tuple[str, ...]. Numbers must not
    be negative. A default of None makes `int | None` and the like optional.
    """
    return dataclasses.field(default=default, metadata={"help": help})


class Option(NamedTuple):
    field: str
    kind: Any
    default: Any
    help: str
    #: True if Python callers may give any iterable in place of a path.
    takes_iterable: bool = False

    @property
    def name(self) -> str:
        return self.field.replace("_", "-")

    @property
    def choices(self) -> tuple[str, ...]:
        return typing.get_args(self.kind) if typing.get_origin(self.kind) is Literal else ()

    @property
    def is_list(self) -> bool:
        return typing.get_origin(self.kind) is tuple

    @property
    def is_function(self) -> bool:
        return typing.get_origin(self.kind) is Callable

    @property
    def expected(self) -> str:
        """The values that the option takes, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.is_list:
            return "a list of names"
        if self.is_function:
            return "a Python function"
        words = {bool: "true or false", int: "a whole number from 0", float: "a number from 0"}
        return words.get(self.kind, "a string")

    def accepts(self, value: Any) -> bool:
        if value is None:
            return self.default is None
        if self.choices:
            return value in self.choices
        if self.is_list:
            return isinstance(value, tuple | list) and all(isinstance(v, str) for v in value)
        if self.kind in (int, float):
            return type(value) in (int, self.kind) and value >= 0
        if self.is_function:
            return callable(value)
        return isinstance(value, Iterable if self.takes_iterable else self.kind)

    def as_text(self, value: Any) -> str | None:
        """`name=value`; None for the default. Data that is not text has no spelling."""
        if (self.takes_iterable or self.is_function) and not isinstance(value, str | None):
            return f"{self.name}=..."
        return None if value == self.default else f"{self.name}={format_value(value)}"

    def from_text(self, text: str | None) -> Any:
        """The value that `text` spells; the text itself if it spells none."""
        if self.kind is bool:
            return True if text is None else _BOOLEANS.get(text.lower(), text)
        if text is None:
            raise TosaPyError(f"option '{self.name}' needs a value: {self.expected}")
        if self.is_list:
            return tuple(item.strip() for item in text.split(",") if item.strip())
        try:
            return self.kind(text) if self.kind in (int, float) else text
        except ValueError:
            return text


def options_of(pass_class: Any) -> dict[str, Option]:
    """The options of a pass, by their name on the command line."""
    fields = dataclasses.fields(pass_class)
    hints = typing.get_type_hints(pass_class) if fields else {}
    found = []
    for field in fields:
        kind = hints[field.name]
        takes_iterable = any(typing.get_origin(each) is Iterable for each in typing.get_args(kind))
        if type(None) in typing.get_args(kind):
            kind = typing.get_args(kind)[0]
        help_ = field.metadata.get("help", "")
        found.append(Option(field.name, kind, field.default, help_, takes_iterable))
    return {each.name: each for each in found}


def parse_options(pass_class: Any, text: str) -> dict[str, Any]:
    """Keyword arguments for the pass."""
    known = options_of(pass_class)
    values = {}
    for key, value in split_options(text):
        if key not in known:
            valid = f"its options are {', '.join(known)}" if known else "it has no options"
            raise TosaPyError(f"{pass_class.name} has no option '{key}'; {valid}")
        values[known[key].field] = known[key].from_text(value)
    return values


def split_options(text: str) -> list[tuple[str, str | None]]:
    """Keys and values. Quotes or braces around a value let it hold spaces."""
    pairs: list[tuple[str, str | None]] = []
    key_pattern = re.compile(r"\s*([^\s=]+|(?==))(=?)")
    at = 0
    while key := key_pattern.match(text, at):
        at, value = key.end(), None
        if key[2] and text[at : at + 1] in _CLOSERS:
            end = closing_index(text, at)
            at, value = end + 1, text[at + 1 : end]
        elif key[2]:
            value = re.split(r"\s", text[at:], maxsplit=1)[0]
            at += len(value)
        pairs.append((key[1], value))
    return pairs


def closing_index(text: str, opening: int) -> int:
    """Where the quote or brace at `opening` closes."""
    expected = [_CLOSERS[text[opening]]]
    for at in range(opening + 1, len(text)):
        if text[at] == expected[-1]:
            expected.pop()
            if not expected:
                return at
        elif expected[-1] == "}" and (text[at] == "{" or text[at - 1 : at + 1] in ('="', "='")):
            expected.append(_CLOSERS[text[at]])
    raise TosaPyError(f"missing closing {expected[-1]} in '{text}'")


def format_value(value: Any) -> str:
    """A value as `split_options` and `Option.from_text` read it back."""
    if isinstance(value, bool):
        return str(value).lower()
    text = ",".join(value) if isinstance(value, tuple | list) else str(value)
    if text and not re.search(r"""[\s{}"']""", text):
        return text
    return f"'{text}'" if '"' in text else f'"{text}"'


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.75) -> str:
    """The end of a message about an unknown name."""
    import difflib

    close = difflib.get_close_matches(name[:100], list(known), 1, cutoff)
    return f"; did you mean '{close[0]}'?" if close else ""
