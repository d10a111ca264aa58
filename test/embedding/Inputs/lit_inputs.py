"""Run the RUN lines of lit tests with a `tosa-py-opt` that works on a host's modules.

bash runs each script, so files, pipes and `split-file` work as under lit. Its `tosa-py-opt` asks
this process, and the programs that only check do nothing. Writes a record of each request as JSON.
"""

import contextlib
import importlib
import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import tosa_py
from tosa_py.io.reading import Source, open_source, parse_source
from tosa_py.io.writing import write_bytecode
from tosa_py.pipeline.registry import pass_names
from tosa_py.pipeline.text import nest, parse_pipeline
from tosa_py.tools.opt.flags import SPLIT_MARKER, CommandLine

package, scratch, *tests = sys.argv[1:]
ir = importlib.import_module(f"{package}.ir")
ROOT = Path(__file__).parents[3]
LLVM_TOOLS = Path(importlib.util.find_spec("llvm").origin).with_name("bin")

SHELL = r"""
tosa-py-opt() {
  local request=$(mktemp -d -p "$REQUESTS") status
  printf '%s\0' "$PWD" "$@" > "$request/words"
  cat > "$request/input"
  mkfifo "$request/status"
  echo "$request" >&3
  read status < "$request/status"
  cat "$request/output"
  return $status
}
not() { ! "$@"; }
FileCheck() { cat; }
tosa-py-check() { :; }
tosa-py-stats() { :; }
vela() { :; }
exec 3>&1 >/dev/null 2>&1
"""


def script_of(test, temporary):
    text = test.read_text(errors="replace").replace("// FLAGS:", "// RUN: tosa-py-opt %s")
    lines = re.findall(r"RUN: *(.*)", text)
    names = {"s": test, "S": test.parent, "t": temporary, "%": "%", "examples": ROOT / "examples"}
    names["python"] = shlex.quote(sys.executable)
    pattern = r"%(python|examples|[sSt%])"
    return SHELL + re.sub(pattern, lambda found: str(names[found[1]]), "\n".join(lines))


def parse(source, context):
    try:
        return parse_source(source, context)[0]
    except tosa_py.TosaPyError:
        if package == "mlir":
            raise
        # The custom syntax of other dialects changes between releases too; the generic one stays.
        program = Path(sysconfig.get_path("scripts"), "tosa-py-opt")
        words = [program, "--mlir-print-op-generic", "--allow-unregistered-dialect"]
        done = subprocess.run(words, input=source.read(), capture_output=True)
        if done.returncode:
            raise
        return parse_source(Source(source.name, done.stdout), context)[0]


def transform(source, line, requests, output):
    """The generic IR after the passes, or where it went wrong."""
    context = ir.Context(load_on_create_dialects=[])
    context.allow_unregistered_dialects = bool(line["allow-unregistered-dialect"])
    try:
        module = parse(source, context)
    except tosa_py.TosaPyError as error:
        return f"unreadable: {error}"
    pipeline = [nest(f"{each.name}{{{each.options}}}", each.nesting) for each in requests]
    try:
        tosa_py.run(module, pipeline)
    except tosa_py.TosaPyError:
        return "failed"
    text = module.operation.get_asm(print_generic_op_form=True)
    if line["emit-bytecode"]:
        write_bytecode(module.operation, output)
    else:
        output.write(text.encode())
    return text


def answer(request):
    """A record of the request, or None if it has no result to compare; and its exit status."""
    folder, *words = (request / "words").read_text().split("\0")[:-1]
    os.chdir(folder)
    (request / "output").touch()
    try:
        line = CommandLine(words)
        for plugin in line["load-pass-plugin"]:
            tosa_py.load_plugin(plugin)
        requests = line.passes or parse_pipeline(line["pass-pipeline"] or "")
        source = open_source(str(request / "input") if line.input == "-" else line.input)
    except tosa_py.TosaPyError:
        return None, 1
    parts = (
        source.read().split(SPLIT_MARKER.encode())
        if "split-input-file" in line
        else [source.read()]
    )
    with (request / "output").open("wb") as output:
        results = []
        for index, part in enumerate(parts):
            output.write(f"\n{SPLIT_MARKER}\n".encode() if index else b"")
            results.append(transform(Source(line.input, part), line, requests, output))
    status = int(any(each.startswith(("unreadable", "failed")) for each in results))
    if line["o"] != "-":
        with contextlib.suppress(OSError):
            Path(line["o"]).write_bytes((request / "output").read_bytes())
        (request / "output").write_bytes(b"")
    passes = [each.name for each in requests]
    # MLIR's own passes differ between its releases.
    is_ours = passes and set(passes) <= set(pass_names())
    return ({"words": words, "passes": passes, "results": results} if is_ours else None), status


def records_of(test, folder):
    folder.mkdir(parents=True)
    paths = [sysconfig.get_path("scripts"), str(LLVM_TOOLS), os.environ["PATH"]]
    shell = subprocess.Popen(
        ["bash", "-c", script_of(test, folder / "t.tmp")],
        cwd=folder,
        env={**os.environ, "PATH": os.pathsep.join(paths), "REQUESTS": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )
    records = []
    with shell:
        for name in shell.stdout:
            request, status = Path(name.strip()), 1
            try:
                record, status = answer(request)
            except BaseException:
                shell.kill()
                raise
            finally:
                (request / "status").write_text(f"{status}\n")
            records += [record] if record else []
    return sorted(records, key=lambda record: record["words"])


records = {test: records_of(Path(test), Path(scratch, str(n))) for n, test in enumerate(tests)}
assert {"mlir", "torch_mlir", "iree.compiler"} & set(sys.modules) == {package}
Path(scratch, "records.json").write_text(json.dumps(records).replace(scratch, "SCRATCH"))
