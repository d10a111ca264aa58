"""Have an installed tool print, as generic text, a file that only such a tool can read."""

from __future__ import annotations

import math
import os
import re
import tempfile

from tosa_py.io.processes import (
    INSTALL_ARM_TOOLS,
    LONGEST_QUOTE,
    cap_this_process,
    find_program,
    run_program,
)
from tosa_py.io.syntax.source import Source

_GENERIC_TEXT = ("--mlir-print-op-generic", "--mlir-print-debuginfo")
_HEX_BOOLEANS = re.compile(rb'dense<"0x((?:0[01]|FF)++)"> : tensor<((?:\d+x)+)i1>')


def flatbuffer_as_text(source: Source) -> Source:
    program = find_program("tosa-translate")
    if program is None:
        raise source.error(
            "this is a TOSA flatbuffer, which is read through Arm's tosa-tools; "
            + INSTALL_ARM_TOOLS
        )
    return _printed_by([program], source, "--deserialize")


def newer_bytecode_as_text(source: Source, producer: str, is_versioned: bool) -> Source:
    """The TOSA dialect has a version in the LLVM of IREE and Arm's tools, not in torch-mlir's."""
    names = ["tosa-opt", "iree-opt"]
    names.insert(len(names) if is_versioned else 0, "torch-mlir-opt")
    programs = [program for program in map(find_program, names) if program]
    if not programs:
        raise source.error(
            f"this bytecode is from {producer}, and only a tool that new can read it; run "
            f"`pip install {'tosa-tools' if is_versioned else 'torch-mlir'}`, or have the tool "
            "that made it write text"
        )
    return _printed_by(programs, source)


def _packed(constant: re.Match[bytes]) -> bytes:
    """Later releases write a byte for each boolean, and LLVM 22 reads a bit for each."""
    import numpy as np

    flags = np.frombuffer(bytes.fromhex(constant[1].decode()), np.uint8)
    if len(flags) != math.prod(map(int, constant[2].split(b"x")[:-1])):
        return constant[0]
    bits = np.packbits(flags, bitorder="little").tobytes().hex().encode()
    return b'dense<"0x%s"> : tensor<%si1>' % (bits, constant[2])


def _printed_by(programs: list[str], source: Source, *flags: str) -> Source:
    """What the first program that can read the source prints."""
    on_disk = source.on_disk()
    path = on_disk.path or ""
    size, complaints = os.path.getsize(path), []
    for program in programs:
        # Through standard input, so that no temporary name ends up in a location.
        with open(path, "rb") as file, tempfile.TemporaryDirectory() as folder:
            text = Source(os.path.join(folder, "module.mlir"))
            command = [program, *flags, *_GENERIC_TEXT, "--mlir-disable-threading", "-o", text.name]
            done = run_program(command, stdin=file, preexec_fn=lambda: cap_this_process(size))
            if not done.status:
                return Source(source.name, _HEX_BOOLEANS.sub(_packed, text.read()))
        errors = [x[:LONGEST_QUOTE] for x in done.errors.splitlines() if "error" in x.lower()]
        outcome = "; ".join(errors[:2]) if errors and not done.has_crashed else "crashed"
        complaints.append(f"\n  {os.path.basename(program)}: {outcome}")
    raise source.error(f"no installed tool can read this file:{''.join(complaints)}")
