"""Fuzz targets for the parsers. Each takes bytes, and may only return or raise TosaPyError."""

import io
import os
import random
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tosa_py
from fuzz.pipelines import OPTIONS, spelled
from support import ROOT
from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.io.reading import Source, parse_source
from tosa_py.io.weights_file import Weight, WeightsFile, add_weights, key_of
from tosa_py.io.writing import write_bytecode, write_text
from tosa_py.ir.bindings import new_context
from tosa_py.pipeline.options import parse_options
from tosa_py.pipeline.registry import find_pass
from tosa_py.pipeline.steps import MODULE, resolve
from tosa_py.targets import load_target
from tosa_py.tools.opt import driver
from tosa_py.tools.opt.expectations import mismatches
from tosa_py.tools.opt.flags import FLAGS, CommandLine

_SAMPLES = ROOT / "test" / "formats"
_ANY_WORDS = (
    *"(){}[]<>,=:\"'\\ \n\0-?*",
    *("0", "-1", "1e999", "nan", "4294967296", "9" * 30, "9" * 5000, "²", "\ufeff", "\udcff"),
)


class Target(NamedTuple):
    parse: Callable[[bytes], None]
    samples: Callable[[], list]
    #: Worth inserting, besides `_ANY_WORDS`.
    words: tuple[str, ...] = ()

    def __call__(self, data):
        with suppress(TosaPyError):
            self.parse(data)

    def corpus(self):
        return [os.fsencode(each) for each in self.samples()]

    def dictionary(self):
        return [os.fsencode(each) for each in (*_ANY_WORDS, *self.words)]


_context = cache(new_context)


def _pass_texts():
    return [spelled(name, random.Random(seed)) for name in OPTIONS for seed in range(2)]


def _pipeline(data):
    # Only resolved, never run: an option may name any file.
    resolve(os.fsdecode(data), MODULE, _context())


def _pipeline_samples():
    return [
        "builtin.module(func.func(tosa-reduce-transposes, cse), canonicalize{max-iterations=2})",
        "any(any(tosa-minimize-transposes{permute-signature}), inline{default-pipeline='cse'})",
        "tosa-prepare{target=ethos-u85}, tosa-attach-target{profiles=pro_int,pro_fp}",
        *_pass_texts(),
    ]


def _options(data):
    name, _, options = os.fsdecode(data).partition(" ")
    if pass_class := name in OPTIONS and find_pass(name):
        pass_ = pass_class(**parse_options(pass_class, options))
        printed = str(pass_).removeprefix(name)[1:-1]
        assert pass_class(**parse_options(pass_class, printed)) == pass_, printed


def _option_samples():
    return [text.replace("{", " ").rstrip("}") for text in _pass_texts()]


def _command_line(data):
    line = CommandLine(os.fsdecode(data).replace("\0", "").split("\n"))
    _ = line.printing, line.native_printer_flags, driver._steps_of(line)


def _command_line_samples():
    return [
        "in.mlir\n-o\nout.mlir\n--tosa-minimize-transposes=swap-matmul=false\n-cse",
        "-p\nbuiltin.module(cse)\n--emit-bytecode\n--emit-bytecode-version=5\n--\n-x",
        "--remarks-filter=tosa-.*\n--split-input-file=x\n--verify-diagnostics=all",
        "--mlir-print-ir-after=cse,a\n--mlir-print-value-users=true\n--canonicalize=top-down",
    ]


def _expectations(data):
    said = [Diagnostic("error", "a transpose stays (12 bytes)", Position("file", 2, 1))]
    mismatches("file", data.decode(errors="replace"), said, only_expected=False)


def _expectation_samples():
    return [
        "// expected-error @below {{stays}}\nop\n// expected-note@-1 {{x}}",
        "\nop // expected-error-re {{a {{[a-z]+}} stays ({{\\d{1,2} }}bytes)}}",
        "// expected-remark @unknown {{}}\n// expected-warning @above {{y}}",
    ]


def _read(data):
    return parse_source(Source("file", data), new_context())[0]


def _read_and_write(data):
    module = _read(data)
    write_text(module.operation, io.BytesIO())


def _spelling_samples():
    texts = [(_SAMPLES / name).read_text() for name in ("older.mlir", "keywords.mlir")]
    parts = [part for text in texts for part in text.split("// -----")]
    for file in sorted((_SAMPLES / "Inputs").glob("*.mlir")):
        parts += [f"func.func{each}" for each in file.read_text().split("func.func")[1:]]
    lines = ([line for line in part.splitlines() if "//" not in line] for part in parts)
    return [text for each in lines if len(text := "\n".join(each)) < 3000]


def _resource(data):
    module = _read(data)
    tosa_py.run(module, "tosa-minimize-transposes, tosa-legalize{target=tosa-1.0}")
    write_bytecode(module.operation, io.BytesIO())


def _resource_samples():
    return [
        f"""func.func @f() -> tensor<3x2x{type_}> {{
%0 = "tosa.const"() {{values = dense_resource<w> : tensor<2x3x{type_}>}} : () -> tensor<2x3x{type_}>
%1 = tosa.transpose %0 {{perms = array<i32: 1, 0>}} : (tensor<2x3x{type_}>) -> tensor<3x2x{type_}>
return %1 : tensor<3x2x{type_}> }}
{{-# dialect_resources: {{builtin: {{w: "0x08000000{"01" * 6 * size}"}}}} #-}}"""
        for type_, size in {"f32": 4, "i1": 1, "i4": 1, "bf16": 2, "i48": 6, "f64": 8}.items()
    ]


def _bytecode_samples():
    files = [io.BytesIO() for _ in range(2)]
    for file, text in zip(files, _resource_samples(), strict=False):
        write_bytecode(_read(text.encode()).operation, file)
    older = sorted((_SAMPLES / "Inputs").glob("*.mlirbc"))
    return [*(file.getvalue() for file in files), *(file.read_bytes() for file in older)]


def _target_file(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "target.toml").write_bytes(data)
        load_target(Path(folder, "target.toml"))


def _target_samples():
    files = sorted((ROOT / "tosa_py" / "targets" / "builtin").glob("*.toml"))
    files.append(Path(__file__).with_name("Inputs") / "padding.toml")
    return [file.read_text().replace('name = "', 'name = "my-') for file in files]


def _weights_header(data):
    """The input is the header, a NUL and the data; a fuzzer would rarely get the length right."""
    header, _, tensors = data.partition(b"\0")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "weights")
        path.write_bytes(len(header).to_bytes(8, "little") + header + tensors)
        file = WeightsFile.open(str(path))
        for key, entry in file.entries().items():
            for element in ("f32", "i8", "i1"):
                with suppress(TosaPyError):
                    file.array(key, element, entry.shape)
        add_weights(str(path), _weights(np.arange(3, dtype=np.int8), "i8"))


def _weights(array, element):
    return {key_of(element, array): Weight(element, array.shape, lambda: array)}


def _weights_samples():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "weights")
        floats, bytes_ = np.ones((2, 1), np.float32), np.ones(2, np.int8)
        add_weights(str(path), _weights(floats, "f32") | _weights(bytes_, "i8"))
        content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return [content[8:end].rstrip() + b"\0" + content[end:]]


_PASS_WORDS = (*OPTIONS, *(key for each in OPTIONS.values() for key in each), "help", "help-list")
_IR_WORDS = ("tensor<*xf32>", "tensor<0xi8>", "?x", "0x", "i1", "index", "f64", "unit", "dense<>")
TARGETS = {
    "pipeline": Target(_pipeline, _pipeline_samples, (*_PASS_WORDS, "func.func(", "any(")),
    "options": Target(_options, _option_samples, _PASS_WORDS),
    "command-line": Target(_command_line, _command_line_samples, (*FLAGS, *_PASS_WORDS, "\n--")),
    "expectations": Target(
        _expectations, _expectation_samples, ("{{", "}}", "(?i)", "{9999999999}")
    ),
    "spellings": Target(_read_and_write, _spelling_samples, _IR_WORDS),
    "resources": Target(_resource, _resource_samples, (*_IR_WORDS, "__elided__", "FF")),
    "bytecode": Target(_read_and_write, _bytecode_samples),
    "target-files": Target(_target_file, _target_samples, ("parent", "target.toml", "x-", "true")),
    "weights-headers": Target(_weights_header, _weights_samples, ("null", "\\ud800", "BOOL", "0,")),
}


def mutations(target, seed, count):
    """Seeded changes to the target's samples, for a run without atheris."""
    pick, corpus, words = random.Random(seed), target.corpus(), target.dictionary()
    for _ in range(count):
        data = pick.choice(corpus)
        for _ in range(pick.choice((1, 1, 2, 4))):
            at, other = pick.randint(0, len(data)), pick.choice(corpus)
            piece = other[pick.randint(0, len(other)) :][: pick.randint(1, 20)]
            new = pick.choice((b"", pick.randbytes(1), pick.choice(words), piece))
            data = data[:at] + new + data[at + pick.choice((0, 0, 1, 1, 3, 10)) :]
        yield data
