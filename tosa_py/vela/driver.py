"""Run Vela in a process of its own, since it can crash or hang."""

from __future__ import annotations

import csv
import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.io.processes import quoted, run_program
from tosa_py.vela.chips import chip_named

_LINES_QUOTED = 4
_CHATTER = re.compile(r"Warning: No |Traceback|\s(?!- )|$")


class BoardError(TosaPyError):
    """The options for Vela are at fault, and not the network."""


@dataclass(frozen=True)
class Board:
    """A chip and its memory, in the words of Vela's flags. None leaves the choice to Vela."""

    chip: str
    system_config: str | None = None
    memory_mode: str | None = None
    #: The file that defines those two. By default it is Vela's own, Arm/vela.ini.
    config: str | os.PathLike[str] | None = None
    optimise: str | None = None
    arena_cache_size: int | None = None

    def flags(self) -> list[str]:
        if (self.system_config is None) != (self.memory_mode is None):
            raise BoardError(
                "Vela needs both a system-config and a memory-mode, such as "
                "Ethos_U55_High_End_Embedded and Shared_Sram"
            )
        if self.optimise not in (None, "Performance", "Size"):
            raise BoardError(f"optimise is Performance or Size, not '{self.optimise}'")
        # Vela looks among its own files for a name such as Arm/vela.ini.
        config = self.config or (self.memory_mode and "Arm/vela.ini")
        if self.config and Path(self.config).exists():
            config = Path(self.config).resolve()
        values = {
            "accelerator-config": chip_named(self.chip).name,
            "config": config,
            "system-config": self.system_config,
            "memory-mode": self.memory_mode,
            "optimise": self.optimise,
            "arena-cache-size": self.arena_cache_size,
        }
        return [f"--{name}={value}" for name, value in values.items() if value is not None]


class Compiled(NamedTuple):
    #: The content of NAME_vela.tflite.
    tflite: bytes
    #: The numbers of Vela's summary, such as `cycles_total` and `sram_memory_used`, in KiB.
    estimates: dict[str, float]


def run_vela(network: bytes, board: Board, seconds: float = 600) -> Compiled:
    """`network` is a TOSA or TensorFlow Lite flatbuffer."""
    if importlib.util.find_spec("ethosu") is None:
        raise TosaPyError("this needs Arm's Vela; install the `vela` extra of tosa-py")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / ("net.tosa" if network[4:8] == b"TOSA" else "net.tflite")
        source.write_bytes(network)
        arguments = [str(source), f"--output-dir={folder}", *board.flags()]
        status, said = _run(arguments, folder, seconds)
        result, summaries = folder / "net_vela.tflite", list(folder.glob("net_summary_*.csv"))
        if status is None:
            raise TosaPyError(f"Vela did not finish for {board.chip} within {seconds:g} s")
        if status or not (result.exists() and summaries):
            lines = [line for line in said.splitlines() if not _CHATTER.match(line)]
            outcome = f"crashes ({signal.strsignal(-status)}) on" if status < 0 else "refuses"
            end = quoted(lines[-_LINES_QUOTED:])
            if re.search(r"\b(Cli|Config)OptionError|InputFileError", said):
                raise BoardError(f"Vela refuses its options for {board.chip}{end}")
            raise TosaPyError(f"Vela {outcome} the network for {board.chip}{end}")
        (row,) = csv.DictReader(summaries[0].read_text().splitlines())
        numbers = {key: text for key, text in row.items() if re.fullmatch(r"\d[\d.e+-]*", text)}
        return Compiled(result.read_bytes(), {key: float(text) for key, text in numbers.items()})


def _run(arguments: list[str], folder: Path, seconds: float) -> tuple[int | None, str]:
    """The status, or None for a hang, and what Vela printed."""
    command = [sys.executable, "-m", "ethosu.vela", *arguments]
    return run_program(command, cwd=folder, timeout=seconds, stderr=subprocess.STDOUT)[:2]
