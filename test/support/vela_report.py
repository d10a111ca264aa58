"""Compile a module with Arm's Vela, and read what it reports."""

import csv
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import command
from tosa_py.formats.arm_tools import serialize


class VelaReport(NamedTuple):
    #: In percent of the ops; 0 if Vela refuses the module.
    share_on_npu: float
    cycles: float | None
    log: str


def compile_for(module, accelerator):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.tosa").write_bytes(serialize(module.operation))
        options = ("--accelerator-config", accelerator, "--output-dir", ".")
        done = command("vela", "m.tosa", *options, cwd=folder)
        log = done.stdout + done.stderr
        share = re.search(r"NPU operators = \d+ \(([\d.]+)%\)", log)
        if done.returncode or share is None:
            return VelaReport(0, None, log)
        (summary,) = Path(folder).glob("*summary*.csv")
        (row,) = csv.DictReader(summary.read_text().splitlines())
        return VelaReport(float(share[1]), float(row["cycles_total"]), log)
