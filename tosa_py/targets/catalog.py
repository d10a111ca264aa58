"""Targets by name or by path: the built-in ones, those that plugins register, and users' files."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tosa_py.errors import TosaPyError
from tosa_py.targets.description import Description, describe, read_description
from tosa_py.targets.machine import cpu_features, npu_strips_qdq
from tosa_py.targets.target import Answer, Target, derive

#: The ancestor of every target.
GENERIC = "generic"

_BUILT_IN_FOLDER = Path(__file__).with_name("builtin")
# The capabilities of built-in targets that are asked of the machine.
_QUERIES: dict[str, dict[str, Callable[[], Answer]]] = {
    "host": {"cpu-features": cpu_features},
    "openvino-npu": {"strips-qdq": npu_strips_qdq},
}
# These are no parent, since no device has just those limits.
_SHARED_LIMITS = dict.fromkeys(("ethos-u55", "ethos-u85"), "shared/vela.toml")

_registered: dict[str, Target] = {}


def target_names() -> list[str]:
    """The built-in targets, then the registered ones."""
    return [*_built_in_names(), *_registered]


def load_target(name_or_path: str | os.PathLike[str]) -> Target:
    """A built-in or registered target by its name, or the one that a TOML file describes."""
    found = _find(name_or_path, None)
    return found if isinstance(found, Target) else _resolve(found)


def register_target(description: str | os.PathLike[str] | Mapping[str, Any]) -> Target:
    """Make a target available by its name: a TOML file's path, or its content as a dict."""
    if isinstance(description, Mapping):
        described = describe(description)
    else:
        described = read_description(Path(description))
    if described.name in target_names():
        raise TosaPyError(f"a target named '{described.name}' exists already", described.position)
    target = _registered[described.name] = _resolve(described)
    return target


@cache
def _built_in_names() -> list[str]:
    return sorted(file.stem for file in _BUILT_IN_FOLDER.glob("*.toml"))


@cache
def _built_in_description(name: str) -> Description:
    own = read_description(_BUILT_IN_FOLDER / f"{name}.toml")
    if name not in _SHARED_LIMITS:
        return own
    shared = read_description(_BUILT_IN_FOLDER / _SHARED_LIMITS[name])
    return own._replace(limits={**own.limits, **shared.limits})


def _built_in(name: str) -> Target:
    description = _built_in_description(name)
    parent = description.parent or GENERIC
    inherited = None if name == GENERIC else _built_in(parent)
    return derive(description, inherited, _QUERIES.get(name, {}))


def _find(name_or_path: str | os.PathLike[str], child: Description | None) -> Target | Description:
    """The path of a parent starts at the file of its `child`."""
    if name_or_path in _built_in_names():
        return _built_in(str(name_or_path))
    if name_or_path in _registered:
        return _registered[str(name_or_path)]
    text = os.fspath(name_or_path)
    file = (child.file.parent if child and child.file else Path()) / text
    if text.endswith(".toml") or os.sep in text or os.path.isfile(file):
        return read_description(file)
    raise TosaPyError(
        f"unknown {'parent ' if child else ''}target '{text}'; the targets are "
        f"{', '.join(target_names())}, or give the path of a .toml file",
        child.position if child else None,
    )


def _resolve(description: Description) -> Target:
    chain = [description]
    while isinstance(found := _find(chain[-1].parent or GENERIC, chain[-1]), Description):
        names = [each.name for each in chain]
        if found.name in names:
            raise _own_ancestor(chain[-1], [*names, found.name])
        chain.append(found)
    for each in reversed(chain):
        if each.name in found.lineage:
            raise _own_ancestor(each, [each.name, *found.lineage])
        found = derive(each, found, {})
    return found


def _own_ancestor(description: Description, names: list[str]) -> TosaPyError:
    message = f"a target cannot inherit from itself or a namesake: {' -> '.join(names)}"
    return TosaPyError(f"{message}; change its parent or its name", description.position)
