"""Imports point one way. Those inside functions count too."""

import ast
import graphlib
from importlib.util import resolve_name

import pytest

from support import ROOT

# From the bottom up. A package imports itself and those before it.
LAYERS = [
    *("errors", "ir", "io", "targets", "pipeline", "vela", "check", "evaluate", "analysis"),
    *("legality", "rewrite", "forms", "passes", "runtime", "frontends", "tools"),
]


def _files():
    for folder in ("tosa_py", "passes", "tools"):
        for file in (ROOT / folder).rglob("*.py"):
            parts = file.relative_to(ROOT).with_suffix("").parts
            parts = parts if folder == "tosa_py" else ("tosa_py", *parts)
            yield ".".join(parts).removesuffix(".__init__"), file


def _imports(module, file):
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{home}.{each.name}" for each in node.names):
                if home == "tosa_py" and name not in FILES:
                    yield "tosa_py.the_public_api"
                yield name if name in FILES else home


# The package itself only lists the public names, and loads each on first use.
FILES = {module: file for module, file in _files() if module != "tosa_py"}
IMPORTS = {
    module: {each for each in _imports(module, file) if each.startswith("tosa_py.")} - {module}
    for module, file in FILES.items()
}
EDGES = [(a.split(".")[1:], b.split(".")[1:]) for a in IMPORTS for b in sorted(IMPORTS[a])]


def test_a_layer_imports_only_those_below():
    assert len(EDGES) > 100
    assert {module.split(".")[1] for module in FILES} <= set(LAYERS)
    height = {name: index for index, name in enumerate(LAYERS)}
    height["the_public_api"] = height["tools"]
    assert [(a, b) for a, b in EDGES if height[b[0]] > height[a[0]]] == []


def test_there_is_no_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_only_prepare_imports_other_families():
    between = [(a, b) for a, b in EDGES if a[0] == b[0] == "passes" and a[1:2] != b[1:2]]
    assert [(a, b) for a, b in between if a[1] != "prepare"] == []


def test_no_family_reaches_another_by_name():
    """Only the registries, which lie below the passes, may look a module or a pass up."""
    lookups = ("find_pass", "import_module", "__import__")
    files = {name: file.read_text() for name, file in FILES.items() if ".passes." in name}
    assert files
    assert [name for name, text in files.items() if any(each in text for each in lookups)] == []


@pytest.mark.parametrize("package", ["passes", "rewrite", "analysis", "evaluate"])
def test_the_check_shares_nothing_with(package):
    reached = [module for module in FILES if module.startswith(("tosa_py.check", "tosa_py.vela"))]
    assert reached
    for module in reached:
        reached += IMPORTS.get(module, set()).difference(reached)
    assert [each for each in reached if each.split(".")[1] == package] == []
