"""Capabilities that are asked of this machine. Each is asked once, and may be unknown."""

from __future__ import annotations

import re
import sys
from functools import cache
from pathlib import Path

from tosa_py.targets.target import Answer

_CPU_INFO = Path("/proc/cpuinfo")
_DRIVER_SECONDS = 60


@cache
def cpu_features() -> Answer:
    """The names that Linux gives this CPU's features."""
    try:
        text = _CPU_INFO.read_text(errors="replace")
    except OSError as error:
        return Answer(None, f"cannot read {_CPU_INFO}: {error.strerror}")
    line = re.search(r"^(?:flags|Features)\s*:(.*)$", text, re.MULTILINE)
    if line is None:
        return Answer(None, f"{_CPU_INFO} lists no features")
    return Answer(tuple(line[1].split()), f"read from {_CPU_INFO}")


@cache
def npu_strips_qdq() -> Answer:
    """Whether OpenVINO's compiler for this machine's NPU strips QDQ pairs itself."""
    import json

    from tosa_py.io.processes import run_program
    from tosa_py.targets import openvino_query

    if "openvino" in sys.modules:
        return Answer(*openvino_query.ask())
    # In a process of its own, the query can disable a part of the package without taking it from
    # our caller, and a driver that crashes or hangs costs only the answer.
    command = [sys.executable, "-P", openvino_query.__file__, *map(str, sys.path)]
    try:
        done = run_program(command, timeout=_DRIVER_SECONDS)
    except OSError as error:
        return Answer(None, f"cannot start Python to ask OpenVINO: {error.strerror}")
    if done.status is None:
        return Answer(None, f"OpenVINO did not answer within {_DRIVER_SECONDS} seconds")
    for line in done.output.splitlines():
        if line.startswith(openvino_query.MARKER):
            return Answer(*json.loads(line.removeprefix(openvino_query.MARKER)))
    return Answer(None, f"OpenVINO ended with status {done.status} before it answered")
