"""Load other people's passes, rules and targets. A plugin registers them as it is imported."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from tosa_py.errors import Position, TosaPyError

ENTRY_POINT_GROUP = "tosa_py.plugins"

_loaded_files: set[str] = set()


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Import a Python file, once."""
    file = os.fspath(path)
    real_path = os.path.realpath(file)
    if real_path in _loaded_files:
        return
    spec = importlib.util.spec_from_file_location(f"tosa_py_plugin_{len(_loaded_files)}", file)
    if spec is None or spec.loader is None or not os.path.isfile(file):
        raise TosaPyError(f"cannot load plugin '{file}': no Python file has that name")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with _blaming(file):
        spec.loader.exec_module(module)
    _loaded_files.add(real_path)


@cache
def load_installed_plugins() -> None:
    """Import each module that an installed package lists in the entry point group."""
    if not _any_package_mentions_group():
        return
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        with _blaming(f"{entry.name} = {entry.value}"):
            entry.load()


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


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        message = f"cannot load plugin '{plugin}': {describe_exception(error)}"
        raise TosaPyError(message, raised_at(error)) from error


def describe_exception(error: BaseException) -> str:
    if isinstance(error, TosaPyError):
        return "; ".join(each.message for each in error.diagnostics)
    return f"{type(error).__name__}: {error}"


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
