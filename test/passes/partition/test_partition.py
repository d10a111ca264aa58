"""The commands of the page on partitioning. The pass itself is in partition.mlir."""

import re
import shlex
import subprocess
import sys

from support import ROOT, command


def test_the_manual_runs(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    manual = (ROOT / "docs/partitioning.md").read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)).splitlines()
    assert lines
    for line in lines:
        name, *arguments = shlex.split(line)
        if name == "python":
            done = subprocess.run(
                [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
            )
        else:
            done = command(name, *arguments, cwd=tmp_path)
        assert done.returncode == 0, (line, done.stderr)
    assert done.stdout.strip() and done.stdout in manual
