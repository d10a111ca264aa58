"""Run the RUN lines of lit tests with a `tosa-py-opt` that works on a host's modules.

bash runs each script, so files, pipes and `split-file` work as under lit. Its `tosa-py-opt` asks
this process, and the programs that only check do nothing. Writes a record of each request as JSON.
"""

import argparse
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

package, scratch, *tests = sys.argv[1:]
ir = importlib.import_module(f"{package}.ir")
ROOT = Path(__file__).parents[3]
LLVM_TOOLS = Path(importlib.util.find_spec("llvm").origin).with_name("bin")
OPT = Path(sysconfig.get_path("scripts"), "tosa-py-opt")
OUR_PASSES = set(
    re.findall(r"(?m)^  --(\S+)", subprocess.check_output([OPT, "--list-passes"], text=True))
)
SPLIT_MARKER = b"// -----"
# Flags that change neither the input nor what the passes do. Any other unknown flag is a pass.
IDLE = re.compile(r"--?(mlir-|remarks-|verify-|dump-|list-|emit-|function|help|version)")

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


def command_line(words):
    """The flags, with the pipeline as a list of texts and the names of its passes."""
    parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
    parser.add_argument("-o", default="-")
    parser.add_argument("-p", "--pass-pipeline")
    parser.add_argument("--load-pass-plugin", action="append", default=[])
    for switch in ("--allow-unregistered-dialect", "--emit-bytecode", "--split-input-file"):
        parser.add_argument(switch, action="store_true")
    line, rest = parser.parse_known_args(words)
    flags = [word for word in rest if re.match(r"--?\w", word)]
    line.input = next((word for word in rest if word not in flags), "-")
    passes = [flag.lstrip("-").partition("=") for flag in flags if not IDLE.match(flag)]
    line.pipeline = [f"{name}{{{options}}}" for name, _, options in passes]
    line.pipeline += [line.pass_pipeline] if line.pass_pipeline else []
    bare = re.sub(r"\{.*?\}|[\w.]+\(", "", ",".join(line.pipeline))
    line.passes = re.findall(r"[\w-]+", bare)
    return line


def parse(data, context):
    path = Path(scratch, "input.mlir")
    path.write_bytes(data)
    try:
        return tosa_py.read_module(path, context)
    except tosa_py.TosaPyError:
        if package == "mlir":
            raise
        # The custom syntax of other dialects changes between releases too; the generic one stays.
        words = [OPT, "--mlir-print-op-generic", "--allow-unregistered-dialect"]
        done = subprocess.run(words, input=data, capture_output=True)
        if done.returncode:
            raise
        path.write_bytes(done.stdout)
        return tosa_py.read_module(path, context)


def transform(data, line, output):
    """The generic IR after the passes, or where it went wrong."""
    context = ir.Context(load_on_create_dialects=[])
    context.allow_unregistered_dialects = line.allow_unregistered_dialect
    try:
        module = parse(data, context)
    except tosa_py.TosaPyError as error:
        return f"unreadable: {error}"
    try:
        tosa_py.run(module, line.pipeline)
    except tosa_py.TosaPyError:
        return "failed"
    text = module.operation.get_asm(print_generic_op_form=True)
    if line.emit_bytecode:
        module.operation.write_bytecode(output)
    else:
        output.write(text.encode())
    return text


def answer(request):
    """A record of the request, or None if it has no result to compare; and its exit status."""
    folder, *words = (request / "words").read_text().split("\0")[:-1]
    os.chdir(folder)
    (request / "output").touch()
    line = command_line(words)
    try:
        for plugin in line.load_pass_plugin:
            tosa_py.load_plugin(plugin)
        data = Path(request / "input" if line.input == "-" else line.input).read_bytes()
    except (tosa_py.TosaPyError, OSError):
        return None, 1
    parts = data.split(SPLIT_MARKER) if line.split_input_file else [data]
    with (request / "output").open("wb") as output:
        results = []
        for index, part in enumerate(parts):
            output.write(b"\n%s\n" % SPLIT_MARKER if index else b"")
            results.append(transform(part, line, output))
    status = int(any(each.startswith(("unreadable", "failed")) for each in results))
    if line.o != "-":
        with contextlib.suppress(OSError):
            Path(line.o).write_bytes((request / "output").read_bytes())
        (request / "output").write_bytes(b"")
    # MLIR's own passes differ between its releases.
    is_ours = line.passes and OUR_PASSES.issuperset(line.passes)
    return (
        {"words": words, "passes": line.passes, "results": results} if is_ours else None
    ), status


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
