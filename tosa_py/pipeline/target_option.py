"""What the pipeline needs to know of the target that a pass's `target` option names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.ir.bindings import load_dialect, package_of, submodule
from tosa_py.ir.handles import Context
from tosa_py.pipeline.definition import PassDefinition
from tosa_py.pipeline.options import did_you_mean

if TYPE_CHECKING:
    from tosa_py.targets import Target


def _target_of(pass_: PassDefinition) -> Target | None:
    """None also for a target that cannot be loaded, which the pass itself reports."""
    name = getattr(pass_, "target", None)
    if name and isinstance(name, str):
        from tosa_py.targets import load_target

        with suppress(TosaPyError):
            return load_target(name)
    return None


def target_files(pass_: PassDefinition) -> list[str]:
    if (target := _target_of(pass_)) is None:
        return []
    from tosa_py.targets.target import files_of

    return list(map(str, files_of(target)))


def check_names(pass_: PassDefinition, context: Context) -> None:
    """A limit on an op or an attribute that does not exist would never apply, so it is an error."""
    if (target := _target_of(pass_)) is None:
        return
    found = dict.fromkeys([*_unknown_ops(target, context), *_unknown_attributes(target, context)])
    if found:
        raise TosaPyError([Diagnostic("error", message, place) for message, place in found])


def _unknown_ops(target: Target, context: Context) -> Iterator[tuple[str, Position | None]]:
    from tosa_py.targets.target import listed_ops

    for name, key, position in listed_ops(target):
        dialect = name.partition(".")[0]
        try:
            load_dialect(context, dialect)
        except TosaPyError:
            # Another tool's dialect, unless it is a slip for TOSA's.
            if not did_you_mean(dialect.lower(), ["tosa"]):
                continue
            dialect = "tosa"
        if not context.is_registered_operation(name):
            hint = did_you_mean(name, _definitions(package_of(context), dialect), cutoff=0)
            yield f"{key} lists '{name}', and there is no such op{hint}", position


def _unknown_attributes(target: Target, context: Context) -> Iterator[tuple[str, Position | None]]:
    from tosa_py.targets.target import listed_attributes

    for name, ops, key, position in listed_attributes(target):
        defined = _definitions(package_of(context), "tosa")
        known = {each for op in ops or defined for each in defined.get(op, ())}
        if defined and name not in known and all(op in defined for op in ops):
            owners = "none of its ops" if ops else "no TOSA op"
            message = f"{key} names the attribute '{name}', which {owners} has"
            yield message + did_you_mean(name, known, cutoff=0), position


@cache
def _definitions(package: str, dialect: str) -> dict[str, list[str]]:
    """Each op's attributes, from the generated source: importing it would change all op classes."""
    from pathlib import Path

    folders = submodule(package, "dialects").__path__
    files = (file for each in folders for file in Path(each).glob(f"_{dialect}_ops_gen.py"))
    _, *parts = re.split(r'OPERATION_NAME = "(.+)"', "".join(map(Path.read_text, files)))
    return {
        name: re.findall(r'attributes\["(\w+)"\]', source)
        for name, source in zip(parts[::2], parts[1::2], strict=True)
    }
