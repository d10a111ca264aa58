"""Read and check a target file. docs/targets.md gives the format."""

from __future__ import annotations

import re
import reprlib
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tosa_py.errors import Position, TosaPyError
from tosa_py.targets.limits import ELEMENT, Limit, parse_limit

FORMAT_VERSION = 1
#: Capabilities that users define for their own rules start with this.
CUSTOM_PREFIX = "x-"
_LARGEST_FILE = 64 * 1024
_LARGEST_MULTIPLE = 4096


class _Kind(NamedTuple):
    """The values that a key takes."""

    expected: str
    accepts: Callable[[Any], bool]


def _one_of(*choices: str) -> _Kind:
    return _Kind("one of " + ", ".join(f'"{each}"' for each in choices), choices.__contains__)


def _text(expected: str, pattern: str) -> _Kind:
    return _Kind(expected, lambda v: isinstance(v, str) and bool(re.fullmatch(pattern, v)))


def _list_of(expected: str, pattern: str) -> _Kind:
    item = _text(expected, pattern)
    return _Kind(
        f"a list of {expected}", lambda v: isinstance(v, list | tuple) and all(map(item.accepts, v))
    )


_TABLE = _Kind("a table", lambda value: isinstance(value, Mapping))
_SWITCH = _Kind("true or false", lambda value: type(value) is bool)
_MULTIPLE = _Kind(
    f"a whole number from 1 to {_LARGEST_MULTIPLE}",
    lambda value: type(value) is int and 1 <= value <= _LARGEST_MULTIPLE,
)
_OPS = _list_of(
    'op names such as "tosa.gather", or "tosa.gather:i8" for one type of input',
    rf"\w+\.[\w.]+(:({ELEMENT}))?",
)

_TOP_LEVEL = {
    "format": _Kind(str(FORMAT_VERSION), lambda v: type(v) is int and v == FORMAT_VERSION),
    "name": _text("a name of letters, digits, '.', '_' and '-'", r"[\w.-]+"),
    "parent": _text("a target's name or a file's path", r"[^\0\n]+"),
    "device": _one_of("cpu", "npu", "gpu", "generic"),
    "summary": _text("one line of text", r".*"),
    "capabilities": _TABLE,
    "runs": _TABLE,
    "limits": _TABLE,
    "costs": _TABLE,
}
# Only the names from "avx" on choose kernels, so one of those that is misspelt would go unseen.
_CPU_FEATURE = r"(?!avx)[\w.]+|avx(2|(10|512)?_\w+|10|512(f|cd|dq|bw|vl|er|pf|ifma|vbmi))?"
CAPABILITIES = {
    "strips-qdq": _Kind('true, false or "unknown"', lambda v: type(v) is bool or v == "unknown"),
    "input-channel-multiple": _MULTIPLE,
    "output-channel-multiple": _MULTIPLE,
    "prefers-conv2d": _SWITCH,
    "sums-last-axis": _SWITCH,
    "cpu-features": _list_of('Linux\'s names, such as "avx2" or "avx512_vnni"', _CPU_FEATURE),
}
_CYCLES = _Kind("a number of cycles", lambda v: type(v) in (int, float) and 0 < v < 1e9)
_COUNT = _Kind("a whole number from 1", lambda v: type(v) is int and 1 <= v < 2**40)
_COSTS = {
    **dict.fromkeys(("elementwise", "copy", "window", "wide-table", "launch"), _CYCLES),
    **dict.fromkeys(("rescale", "i32-rescale"), _CYCLES),
    **dict.fromkeys(("channel-block", "fast-memory", "fast-stride"), _COUNT),
}
_RUNS = {
    "specification": _one_of("1.0"),
    "dynamic-shapes": _SWITCH,
    "dialects": _list_of('dialect names such as "tosa"', r"\w+"),
    "element-types": _list_of(
        'element types such as "i8", "ui8", "f32", "bf16" or "f8E4M3FN"', ELEMENT
    ),
    "unsupported-ops": _OPS,
    "supported-ops": _OPS,
}


class Description(NamedTuple):
    """What one file says, without what it inherits."""

    name: str
    parent: str | None
    device: str | None
    summary: str
    capabilities: dict[str, Any]
    runs: dict[str, Any]
    #: None lifts the inherited limit of that name.
    limits: dict[str, Limit | None]
    costs: dict[str, float]
    file: Path | None = None

    @property
    def position(self) -> Position | None:
        return None if self.file is None else Position(str(self.file))


def read_description(file: Path) -> Description:
    try:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise TosaPyError(f"cannot read target file '{file}': {reason}") from None
    return parse_description(content, file)


def parse_description(content: bytes, file: Path) -> Description:
    place = Position(str(file))
    if len(content) > _LARGEST_FILE:
        raise TosaPyError(f"a target file holds at most {_LARGEST_FILE:,} bytes", place)
    try:
        text = content.decode("utf-8-sig")
        table = tomllib.loads(text)
    except UnicodeDecodeError:
        raise TosaPyError("a target file must be UTF-8 text", place) from None
    except RecursionError:
        raise TosaPyError("invalid TOML: it is nested too deeply", place) from None
    except ValueError as error:
        message = str(error)
        if found := re.search(r" \(at line (\d+), column (\d+)\)$", message):
            place = Position(str(file), int(found[1]), int(found[2]))
            message = message[: found.start()]
        raise TosaPyError(f"invalid TOML: {message}", place) from None
    return describe({"name": re.sub(r"[^\w.-]", "-", file.stem), **table}, file, text)


def describe(table: Mapping[str, Any], file: Path | None = None, text: str = "") -> Description:
    """Check the content of a target file. `text` serves to find the line of a fault."""

    def fault(key: str, message: str) -> TosaPyError:
        line = re.search(rf"""^[ \t\["']*{re.escape(key)}["' \t]*[=\].]""", text, re.MULTILINE)
        number = text.count("\n", 0, line.start()) + 1 if line else 0
        return TosaPyError(message, Position(str(file), number, 1) if file else None)

    def checked(entries: Mapping[str, Any], kinds: dict[str, _Kind], what: str) -> dict[str, Any]:
        for key, value in entries.items():
            if kinds is CAPABILITIES and str(key).startswith(CUSTOM_PREFIX):
                continue
            if key not in kinds:
                valid = ", ".join([*kinds, *[f"{CUSTOM_PREFIX}*"] * (kinds is CAPABILITIES)])
                raise fault(str(key), f"unknown key '{key}' in {what}; the keys are {valid}")
            if not kinds[key].accepts(value):
                raise fault(key, f"'{key}' takes {kinds[key].expected}, not {reprlib.repr(value)}")
        return {key: tuple(v) if isinstance(v, list) else v for key, v in entries.items()}

    # First, for a newer format may have keys that this one lacks.
    version = table.get("format")
    if type(version) is int and version > FORMAT_VERSION:
        raise fault(
            "format",
            f"this target has format {reprlib.repr(version)}, and this tosa-py reads only format "
            f"{FORMAT_VERSION}; upgrade tosa-py",
        )
    top = checked(table, _TOP_LEVEL, "a target")
    if "name" not in top:
        raise fault("name", "a target needs a 'name'")
    limits = {}
    for name, entry in top.get("limits", {}).items():
        try:
            limits[name] = parse_limit(name, entry)
        except ValueError as error:
            key = f"limits.{name}" if f"limits.{name}" in text else str(name)
            raise fault(key, f"in limit '{name}': {error}") from None
    return Description(
        top["name"],
        top.get("parent"),
        top.get("device"),
        top.get("summary", ""),
        checked(top.get("capabilities", {}), CAPABILITIES, "[capabilities]"),
        checked(top.get("runs", {}), _RUNS, "[runs]"),
        limits,
        checked(top.get("costs", {}), _COSTS, "[costs]"),
        file,
    )
