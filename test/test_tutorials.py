"""Each tutorial's blocks run in order, and print what it says."""

import os
import re
import subprocess
import sysconfig

import pytest

from support import ROOT

BLOCK = re.compile(r"(?:Save this as `([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", sorted(ROOT.glob("docs/tutorial-*.md")), ids=lambda page: page.stem
)
def test_tutorial(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    names, printed = {}, ""
    text = page.read_text()
    for file, language, block in BLOCK.findall(text):
        if file:
            (tmp_path / file).write_text(block)
        elif language == "python":
            exec(block, names)
        elif language == "text":
            assert block.strip() in printed
        elif not block.startswith("pip install"):
            done = subprocess.run(["bash", "-ec", block], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            printed = done.stdout
    for compiled in re.findall(r"`(output/\w+\.tflite)`", text):
        assert (tmp_path / compiled).exists()
