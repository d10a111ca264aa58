"""Each tutorial's blocks run in order, and print what it says."""

import os
import re
import subprocess
import sysconfig

import pytest

from support import ROOT


@pytest.mark.parametrize("page", ["tutorial-ethos-u.md", "tutorial-onnx.md"])
def test_tutorial(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    names, printed = {}, ""
    text = (ROOT / "docs" / page).read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)
        elif language == "text":
            assert block in printed
        elif not block.startswith("pip install"):
            done = subprocess.run(["bash", "-ec", block], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            printed = done.stdout
    assert list(tmp_path.glob("output/*_vela.tflite"))
