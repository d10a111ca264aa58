"""What the pipeline needs to know of the target that a pass's `target` option names."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir.bindings import load_dialect, package_of, submodule
from tosa_py.ir.handles import Context
from tosa_py.pipeline.definition import PassDefinition

if TYPE_CHECKING:
    from tosa_py.targets import Target

_OPS, _ATTRIBUTES = r'OPERATION_NAME = "(.+)"', r'attributes\["(\w+)"\]'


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


def misspelt_names(pass_: PassDefinition, context: Context) -> tuple[Diagnostic, ...]:
    """A warning for each op or attribute that the target names and that does not exist."""
    if (target := _target_of(pass_)) is None:
        return ()
    import difflib

    from tosa_py.targets.target import listed_attributes, listed_ops

    warnings = []
    for name, key, position in listed_ops(target):
        dialect = name.partition(".")[0]
        try:
            load_dialect(context, dialect)
        except TosaPyError:
            # Another tool's dialect, unless it is a slip for TOSA's.
            if not difflib.get_close_matches(dialect.lower(), ["tosa"], cutoff=0.75):
                continue
            dialect = "tosa"
        if not context.is_registered_operation(name):
            nearest = difflib.get_close_matches(name[:100], _names(_OPS, dialect, context), 1, 0)
            hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
            message = f"{key} lists '{name}', and there is no such op{hint}"
            warnings.append(Diagnostic("warning", message, position))
    if attributes := listed_attributes(target):
        known = _names(_ATTRIBUTES, "tosa", context)
        for name, key, position in attributes:
            if known and name not in known:
                (nearest_name,) = difflib.get_close_matches(name[:100], known, 1, 0)
                message = f"{key} names the attribute '{name}', which no TOSA op has"
                hint = f"; did you mean '{nearest_name}'?"
                warnings.append(Diagnostic("warning", message + hint, position))
    return tuple(dict.fromkeys(warnings))


def _names(pattern: str, dialect: str, context: Context) -> list[str]:
    """Read from the generated source: importing it would change the classes of all ops."""
    import re
    from pathlib import Path

    folders = submodule(package_of(context), "dialects").__path__
    files = (file for each in folders for file in Path(each).glob(f"_{dialect}_ops_gen.py"))
    return re.findall(pattern, "".join(map(Path.read_text, files)))
