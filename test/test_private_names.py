"""Tests use what users have, so that the library can change under them. Five files may use more."""

import ast
import re
from functools import cache

import pytest

import tosa_py
from support import ROOT

MOST_FILES = 5
TESTS = ROOT / "test"
FILES = sorted(TESTS.rglob("*.py"))
# These take a dotted name as a string.
_BY_NAME = ("import_module", "patch", "setattr", "delattr")


def _dotted_names(node):
    """What one node imports or reaches, also in a string that holds a program."""
    if isinstance(node, ast.Import):
        yield from (each.name for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{each.name}" for each in node.names)
    elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "tosa_py":
        yield f"tosa_py.{node.attr}"
    elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_BY_NAME) and node.args:
        yield str(getattr(node.args[0], "value", ""))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield from re.findall(r"(?m)(?:^|;)\s*(?:from|import) (tosa_py\.[\w.]+)", node.value)


def private_names(source):
    names = [
        name.split(".") for node in ast.walk(ast.parse(source)) for name in _dotted_names(node)
    ]
    return {
        ".".join(parts)
        for parts in names
        if parts[0] == "tosa_py" and parts[1:] and not _is_public(parts[1])
    }


def _is_public(name):
    return name in tosa_py.__all__ or name.startswith("__")


@cache
def _helpers(file):
    """The files under test/ that this one imports, or names as a script."""
    found = {folder / "conftest.py" for folder in file.parents}
    for node in ast.walk(ast.parse(file.read_text())):
        for parts in (name.split(".") for name in _dotted_names(node) if name):
            for start in (TESTS, file.parent):
                paths = [start.joinpath(*parts[: count + 1]) for count in range(len(parts))]
                found |= {each for path in paths for each in (f"{path}.py", path / "__init__.py")}
        if isinstance(node, ast.Constant) and str(node.value).endswith(".py"):
            found |= {each for each in FILES if str(each).endswith(f"/{node.value}")}
    names = set(map(str, found))
    return [each for each in FILES if str(each) in names]


def reached_from(file):
    files = [file]
    for each in files:
        files += [helper for helper in _helpers(each) if helper not in files]
    return files


def test_few_files_import_private_names():
    private = {file: private_names(file.read_text()) for file in FILES if str(file) != __file__}
    offenders = {
        str(file.relative_to(TESTS)): min(names)
        for file in private
        if file.name.startswith("test_")
        and (names := set().union(*(private.get(each, ()) for each in reached_from(file))))
    }
    assert 0 < len(offenders) <= MOST_FILES, offenders


def test_helpers_are_followed():
    reached = reached_from(TESTS / "embedding/test_same_ir.py")
    for helper in ("conftest.py", "support/reference.py", "embedding/Inputs/lit_inputs.py"):
        assert TESTS / helper in reached


@pytest.mark.parametrize(
    ("source", "is_private"),
    [
        ("from tosa_py import Pass, run", False),
        ("import tosa_py; tosa_py.Pass.name; 'tosa_py.scale'", False),
        ("from tosa_py import ir", True),
        ("from tosa_py.errors import TosaPyError", True),
        ("def f():\n import tosa_py.ir.graph", True),
        ("tosa_py.ir.graph.walk(op)", True),
        ("mock.patch('tosa_py.ir.graph.walk')", True),
        ("run([python, '-c', 'import os; from tosa_py.ir import graph'])", True),
    ],
)
def test_each_way_to_a_private_name_counts(source, is_private):
    assert bool(private_names(source)) == is_private
