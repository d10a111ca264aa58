"""Installed outside the checkout, the package runs its main job."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from support import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A git repository with the sources as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("tosa_py", "passes", "tools"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Sources"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_command_runs(source, clone, tmp_path):
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, clone, "-w", tmp_path], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, requirement], check=True)
    assert {path.name for path in site.glob("*") if not path.suffix} == {"bin", "tosa_py"}
    # -S keeps the checkout's own, editable installation out of sight.
    done = subprocess.run(
        [
            *(sys.executable, "-S", site / "bin/tosa-py-opt", ROOT / "examples/small_resnet.mlir"),
            *("--tosa-legalize=target=tosa-1.0", "--tosa-reduce-transposes"),
        ],
        cwd=tmp_path,
        env={"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("platlib")])},
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("tosa.transpose") == 1, done.stderr
