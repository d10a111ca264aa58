"""Encodings, compression, and files that are not TOSA."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import pickle
import subprocess
import sys
import zipfile

import pytest
from mlir import ir

from support import command, parse
from support.spellings import INPUTS, generic
from tosa_py import TosaPyError, read_module

TEXT = """\
// TOSA für 模型
func.func @"größe"(%x: tensor<2x3xf32>) -> tensor<3x2xf32> attributes {note = "模型 🙂"} {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
"""
KEYWORDS = TEXT.replace("{perms = array<i32: 1, 0>}", "perms([1, 0])")
SAVERS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "utf-16-be-no-bom": lambda text: text.encode("utf-16-be"),
    "utf-32-no-bom": lambda text: text.encode("utf-32-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "joined": lambda text: "// one\n".encode("utf-8-sig") + text.encode("utf-8-sig") + b"\x1a",
    "no-break-spaces": lambda text: text.replace(" %", "\xa0%").replace(" :", "\xa0:").encode(),
    "gz": lambda text: gzip.compress(text.encode()),
    "two-gz": lambda text: gzip.compress(text[:50].encode()) + gzip.compress(text[50:].encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
    "gz-of-utf-16": lambda text: gzip.compress(text.encode("utf-16")),
}


def bytecode_of(module):
    file = io.BytesIO()
    module.operation.write_bytecode(file)
    return file.getvalue()


@pytest.mark.parametrize("text", [TEXT, KEYWORDS], ids=["llvm22", "llvm24"])
@pytest.mark.parametrize("saver", SAVERS)
def test_saved_text_reads_like_the_clean_file(read, saver, text):
    assert generic(read(SAVERS[saver](text))) == generic(parse(TEXT))


@pytest.mark.parametrize("saver", ["bom", "powershell", "xz"])
def test_errors_name_the_users_line(refusal, saver):
    message = refusal(SAVERS[saver](TEXT.replace("return %0", "return %1")))
    assert message.startswith("input.mlir:4:10: error: use of undeclared SSA value")


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
def test_packed_bytecode_keeps_its_resources(read, pack):
    module = read((INPUTS / "every_op.mlir").read_bytes())
    assert generic(read(pack(bytecode_of(module)))) == generic(module)


@pytest.mark.parametrize("form", ["utf-8", "powershell", "gz", "bytecode"])
def test_standard_input(form):
    data = bytecode_of(parse(TEXT)) if form == "bytecode" else SAVERS[form](TEXT)
    done = command("tosa-py-opt", "--mlir-print-op-generic", input=data, text=False)
    assert done.stdout.decode().strip() == generic(parse(TEXT)).strip()


@pytest.mark.parametrize(
    "name", ["模型 (1).mlir", os.fsdecode(b"gr\xf6\xdfe.mlir")], ids=["utf8", "latin1"]
)
def test_any_path(read, name):
    assert generic(read(TEXT, name)) == generic(parse(TEXT))
    assert generic(read(bytecode_of(parse(TEXT)), name)) == generic(parse(TEXT))


def test_no_temporary_file_is_left(tmp_path):
    data = gzip.compress(bytecode_of(parse(TEXT)))
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    for each, status in ((data, 0), (gzip.compress(bytecode_of(parse(TEXT))[:-9]), 1)):
        assert command("tosa-py-opt", input=each, text=False, env=environment).returncode == status
    assert list(tmp_path.iterdir()) == []


def test_a_comment_does_not_pass_for_a_flatbuffer(read):
    assert generic(read("//  TOSA\n" + TEXT)) == generic(parse(TEXT))


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, TEXT)
    return file.getvalue()


TORCH = """func.func @main(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %0 = torch.aten.relu %x : !torch.vtensor<[2],f32> -> !torch.vtensor<[2],f32>
  return %0 : !torch.vtensor<[2],f32>
}"""
ONNX = b"\x08\x0a\x12\x07pytorch\x1a\x052.9.0:\x90\x01"
REFUSED = {
    "onnx": (ONNX, "an ONNX model.*tosa-py-import"),
    "packed-onnx": (gzip.compress(ONNX), "an ONNX model"),
    "tflite": (b"\x1c\0\0\0TFL3\x14\0 \0", "TensorFlow Lite.*tosa-py-import"),
    "checkpoint": (zipped("model/data.pkl"), "PyTorch.*from_torch"),
    "pickle": (pickle.dumps({}), "pickle"),
    "zip": (zipped("model.mlir"), "a zip archive"),
    "torch": (TORCH, "1:.* torch dialect.*torch-backend-to-tosa-backend-pipeline"),
    "torch-op": ("%0 = torch.constant.int 1", "torch dialect"),
    "tfl": ('"tfl.pseudo_const"() : () -> ()', "tfl dialect.*tosa-py-import"),
    "safetensors": (b"\x02" + bytes(7) + b"{}", "a safetensors file"),
    "zeros": (bytes(1000), "not MLIR text"),
    "short-gz": (gzip.compress(TEXT.encode())[:-9], "gzip file is cut short"),
    "damaged-xz": (lzma.compress(TEXT.encode())[:40] + bytes(200), "xz file is damaged"),
    "twice-packed": (gzip.compress(gzip.compress(b"")), "compressed twice"),
    "half-a-character": (TEXT.encode("utf-16")[:-1], "UTF-16 text that is damaged"),
    "redirected-bytecode": ("ML∩R\rMLIR22".encode("utf-16"), "saved as text.*-o"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_other_files_are_named(read, case):
    data, message = REFUSED[case]
    with pytest.raises(TosaPyError, match=f"input.mlir:.*{message}"):
        read(data)


NOT_UTF8 = {
    "op": TEXT.replace("  return", '  "my.\\CF"() : () -> ()\n  return'),
    "attribute": TEXT.replace("note", '"n\\CF"'),
    "function": TEXT.replace("größe", "f\\CF"),
}


@pytest.mark.parametrize("case", NOT_UTF8)
@pytest.mark.parametrize("form", ["escaped", "raw", "later-release", "bytecode"])
def test_a_name_that_is_not_utf8_is_refused(tmp_path, case, form):
    context, text = parse("").context, NOT_UTF8[case]
    context.allow_unregistered_dialects = True
    if form == "later-release":
        text = text.replace("{perms = array<i32: 1, 0>}", "perms([1, 0])")
    with (path := tmp_path / "input.mlir").open("wb") as file:
        if form == "bytecode":
            ir.Module.parse(text, context).operation.write_bytecode(file)
        else:
            file.write(text.encode().replace(b"\\CF", b"\xcf" if form == "raw" else b"\\CF"))
    place = "4:3" if case == "op" else "2:1"
    with pytest.raises(TosaPyError, match=rf":{place}: .*the name '.*\\xcf' is not UTF-8"):
        read_module(path, context)


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ('nan_mode = "\\CF"', "fit no release of TOSA"),
        ("note = array<f16: 1.0>", "cannot read the element type of attribute 'note'"),
    ],
)
def test_an_old_op_that_the_bindings_cannot_read_is_refused(read, attribute, message):
    text = f"""func.func @f(%x: tensor<2xf32>) {{
      %0 = tosa.clamp %x {{min_fp = 0.0 : f32, max_fp = 6.0 : f32, min_int = 0, max_int = 6,
        {attribute}}} : (tensor<2xf32>) -> tensor<2xf32>
      return
    }}"""
    with pytest.raises(TosaPyError, match=f":2:.*{message}"):
        read(text)


def test_a_clean_file_imports_nothing_of_the_slow_path(tmp_path):
    (path := tmp_path / "clean.mlir").write_text(str(parse(TEXT)))
    script = "import sys, tosa_py; tosa_py.read_module(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    ours = {name.rpartition(".")[2] for name in loaded if name.startswith("tosa_py.io.")}
    assert ours == {"reading", "syntax", "source", "parsing", "guards", "limits"}
