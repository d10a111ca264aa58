"""Plugins from an installed package and from a file."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

import tosa_py
from support import ROOT, command

EXAMPLE = ROOT / "examples" / "plugin"


def seeing(folder):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    modules = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": modules, "PATH": path}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A copy of the example, and the environment of a process that has it installed."""
    folder = tmp_path_factory.mktemp("plugin")
    copy = shutil.copytree(EXAMPLE, folder / "source")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", copy]
    done = subprocess.run(install, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return copy, seeing(folder / "site")


def test_the_examples_own_lit_suite(installed):
    copy, environment = installed
    done = command("lit", "-v", copy / "model.mlir", env=environment)
    assert (done.returncode, "Passed: 1" in done.stdout) == (0, True), done.stdout


def test_the_api_finds_installed_plugins(installed):
    script = """if True:
        import sys, tosa_py
        module = tosa_py.read_module(sys.argv[1])
        result = tosa_py.run(module, tosa_py.Legalize(target="example-npu"))
        print(result.statistics["tosa-legalize"]["fuse-silu"])
    """
    words = [sys.executable, "-c", script, EXAMPLE / "model.mlir"]
    assert subprocess.check_output(words, env=installed[1], text=True) == "2\n"


def test_the_example_is_short():
    assert (EXAMPLE / "example_plugin.py").read_text().count("\n") < 100


def with_entry_point(folder, target, source):
    (folder / "acme.py").write_text(source)
    (info := folder / "acme_tools-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-tools\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[tosa_py.plugins]\nacme = {target}\n")
    return seeing(folder)


def test_an_entry_point_may_name_a_function(tmp_path):
    source = """import tosa_py
def register():
    tosa_py.register_target({"format": 1, "name": "acme-1", "parent": "generic"})
"""
    environment = with_entry_point(tmp_path, "acme:register", source)
    assert "acme-1" in command("tosa-py-opt", "--list-targets", env=environment).stdout


def test_a_broken_package_is_named(tmp_path):
    environment = with_entry_point(tmp_path, "acme", "\nimport acme_driver")
    done = command("tosa-py-opt", input="", env=environment)
    assert done.returncode == 1
    assert done.stderr == (
        f"{tmp_path}/acme.py:2:1: error: cannot load plugin 'acme = acme' of the package "
        "acme-tools: ModuleNotFoundError: No module named 'acme_driver'\n"
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import tosa_py; tosa_py.layout_rule('tosa.add')(print)", "has a layout rule already"),
    ],
)
def test_a_broken_file_is_named_each_time(tmp_path, source, message):
    (path := tmp_path / "broken.py").write_text(source)
    for _ in range(2):
        with pytest.raises(tosa_py.TosaPyError, match=f"broken.py:1:.*broken.py': .*{message}"):
            tosa_py.load_plugin(path)


def test_the_docs_show_the_examples_lit_configuration():
    configuration = (EXAMPLE / "lit.cfg.py").read_text().partition("\n")[2]
    assert configuration in (ROOT / "docs" / "embedding.md").read_text()
