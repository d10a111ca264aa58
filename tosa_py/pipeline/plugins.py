"""Load other people's passes, rules and targets. A plugin registers them as it is imported."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import FunctionType
from typing import Any

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.handles import Op

ENTRY_POINT_GROUP = "tosa_py.plugins"

# Each plugin that was tried -> its error. A second try would fail on what the first registered.
_outcomes: dict[str, TosaPyError | None] = {}


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Import a Python file, once."""
    file = os.fspath(path)
    spec = importlib.util.spec_from_file_location(f"tosa_py_plugin_{len(_outcomes)}", file)
    if spec is None or spec.loader is None or not os.path.isfile(file):
        raise TosaPyError(f"cannot load plugin '{file}': no Python file has that name")
    _load_once(os.path.realpath(file), f"'{file}'", partial(_import, spec))


def _import(spec: Any) -> None:
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


@cache
def load_installed_plugins() -> None:
    """Load what installed packages list in the entry point group."""
    if not _any_package_mentions_group():
        return
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        package = f" of the package {entry.dist.name}" if entry.dist else ""
        _load_once(entry.value, f"'{entry.name} = {entry.value}'{package}", partial(_load, entry))


def _load(entry: Any) -> None:
    """An entry point names a module, or a function without parameters that registers things."""
    loaded = entry.load()
    if isinstance(loaded, FunctionType) and not loaded.__code__.co_argcount:
        loaded()


def _load_once(key: str, title: str, load: Callable[[], None]) -> None:
    if key not in _outcomes:
        _outcomes[key] = None
        try:
            load()
        except KeyboardInterrupt:
            del _outcomes[key]
            raise
        except (Exception, SystemExit) as error:
            message = f"cannot load plugin {title}: {describe_exception(error)}"
            _outcomes[key] = failure = TosaPyError(message, raised_at(error))
            failure.__cause__ = error
    if (outcome := _outcomes[key]) is not None:
        raise outcome


def _any_package_mentions_group() -> bool:
    """A 1 ms test that spares most runs the 30 ms of importlib.metadata."""
    for folder in sys.path:
        if os.path.isfile(folder):
            return True
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    listing = os.path.join(folder, name, "entry_points.txt")
                    with suppress(OSError), open(listing, "rb") as file:
                        if ENTRY_POINT_GROUP.encode() in file.read():
                            return True
    return False


def describe_exception(error: BaseException) -> str:
    if isinstance(error, TosaPyError):
        return "; ".join(each.message for each in error.diagnostics)
    return f"{type(error).__name__}: {error}"


def failure_at(op: Op, title: str, error: BaseException) -> TosaPyError:
    """The error for an exception that a plugin's function raised for this op."""
    place = raised_at(error)
    notes = (Diagnostic("note", "raised here", place),) if place else ()
    message = f"{title}: {describe_exception(error)}"
    return TosaPyError([Diagnostic("error", message, position_of(op.location), notes)])


def raised_at(error: BaseException) -> Position | None:
    """The last line outside tosa-py that an exception passed through."""
    import traceback

    if isinstance(error, SyntaxError) and error.filename:
        return Position(error.filename, error.lineno or 0, error.offset or 1)
    place = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "").partition(".")[0]
        if module != "tosa_py" and module not in sys.stdlib_module_names:
            place = Position(frame.f_code.co_filename, line, 1)
    return place
