"""Input past a limit, or damaged, is refused with a message; input within them is read."""

import contextlib
import gzip
import io
import random
import resource
import zlib

import pytest
from mlir import ir

from support import command
from support.spellings import INPUTS
from tosa_py import TosaPyError

MAX_NESTING = 500


def encode(*numbers):
    """As bytecode's varints: the trailing zeros of the first byte count the further bytes."""
    sizes = [max(1, -(-number.bit_length() // 7)) for number in numbers]
    pairs = zip(numbers, sizes, strict=True)
    return b"".join(((2 * n + 1) << (size - 1)).to_bytes(size, "little") for n, size in pairs)


def chain(first, link, depth):
    return "\n".join([first, *(link.format(n=n + 1, before=n) for n in range(depth))])


NESTED = {
    "regions": lambda n: "module {" * n + "}" * n,
    "arrays": lambda n: f"module attributes {{a.b = {'[' * n}{']' * n}}} {{}}",
    "types": lambda n: f"module attributes {{a.b = {'tuple<' * n}i1{'>' * n}}} {{}}",
    "locations": lambda n: "module {} loc(" + '"a"(' * n + "unknown" + ")" * n + ")",
    "attribute-aliases": lambda n: (
        chain("#a0 = 1", "#a{n} = [#a{before}]", n) + f"\nmodule attributes {{a.b = #a{n}}} {{}}"
    ),
    "type-aliases": lambda n: (
        chain("!t0 = i1", "!t{n} = tuple<!t{before}>", n)
        + f"\nmodule attributes {{a.b = !t{n}}} {{}}"
    ),
    "location-aliases": lambda n: (
        chain('#l0 = loc("f":1:1)', "#l{n} = loc(callsite(#l0 at #l{before}))", n)
        + f"\nmodule {{}} loc(#l{n})"
    ),
}


def unchecked_bytecode(text):
    module = ir.Module.parse(text, ir.Context())
    module.operation.write_bytecode(file := io.BytesIO())
    return file.getvalue()


FORMS = {"text": str.encode, "bytecode": unchecked_bytecode}


def capped(path, *flags):
    """The command in 1.5 GB of address space and 20 s of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 29, 3 << 29))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return command("tosa-py-opt", path, *flags, preexec_fn=cap)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", NESTED)
def test_nesting(read, refusal, kind, form):
    module = read(FORMS[form](NESTED[kind](MAX_NESTING - 5)))
    assert len(module.operation.get_asm(enable_debug_info=True)) > MAX_NESTING
    message = refusal(FORMS[form](NESTED[kind](MAX_NESTING + 5)))
    assert f"nested more than {MAX_NESTING} levels" in message


@pytest.mark.parametrize("kind", NESTED)
def test_nesting_that_would_overflow_the_stack(refusal, kind):
    assert "levels deep" in refusal(NESTED[kind](50_000))


def test_an_affine_expression_nests_without_brackets(refusal):
    text = f"module attributes {{a.b = affine_map<(d) -> ({'-' * 200_000}d)>}} {{}}"
    assert "nested too deeply" in refusal(text)


def test_brackets_in_strings_and_comments_do_not_nest(read):
    noise = "([{<" * MAX_NESTING
    module = read(f'// {noise} "\nmodule attributes {{a.b = "\\"{noise}", a.c = "0x{noise}"}} {{}}')
    assert module.operation.attributes["a.c"].value == f"0x{noise}"


@pytest.mark.parametrize("form", FORMS)
def test_shared_parts_that_double_in_each_level(refusal, form):
    text = chain("#a0 = 1", "#a{n} = [#a{before}, #a{before}]", 23)
    assert "has over 16 MiB" in refusal(FORMS[form](text + "\nmodule attributes {a.b = #a23} {}"))


def with_resource(type_, length):
    return f"""!element = f32
    !whole = tensor<600x!element>
    module attributes {{a.b = dense_resource<"my w"> : {type_}}} {{}}
    {{-# dialect_resources: {{ builtin: {{ "my w": "0x08000000{"00" * length}" }} }} #-}}"""


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("type_", "needed"),
    [
        ("tensor<2x3xf32>", 24),
        ("tensor<f64>", 8),
        ("tensor<9xi1>", 9),
        ("tensor<3xi48>", 18),
        ("tensor<3xf8E4M3FN>", 3),
        ("tensor<3xindex>", 24),
        ("vector<3xbf16>", 6),
        ("tensor<3xcomplex<f32>>", 24),
        ("tensor<3x!quant.uniform<i16:f32, 0.5>>", 6),
        ("!whole", 2400),
    ],
)
def test_short_resource(read, refusal, form, type_, needed):
    read(FORMS[form](with_resource(type_, needed)))
    message = refusal(FORMS[form](with_resource(type_, needed - 1)))
    assert f"resource 'my w' has {needed - 1:,} bytes, but its type needs {needed:,}" in message
    assert message.startswith("input.mlir:3:" if form == "text" else "input.mlir: error")


def test_a_verifier_that_aborts(refusal):
    assert "MLIR crashes on this file" in refusal("""
    func.func @f(%x: tensor<1xf32>) {
      %z = "tosa.const"() <{values = dense_resource<z> : tensor<1xf32>}> : () -> tensor<1xf32>
      %0 = tosa.negate %x, %z, %z : (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
      return
    }""")


def test_a_huge_splat_stays_small(tmp_path):
    type_ = "tensor<1000000x1000000xf32>"
    text = f'%0 = "tosa.const"() <{{values = dense<1.0> : {type_}}}> : () -> {type_}'
    (path := tmp_path / "splat.mlirbc").write_bytes(unchecked_bytecode(text))
    assert f"dense<1.000000e+00> : {type_}" in capped(path).stdout


@pytest.fixture(scope="module", params=["llvm22", "llvm21"])
def bytecode(request):
    if request.param == "llvm21":
        return (INPUTS / "llvm21.mlirbc").read_bytes()
    return unchecked_bytecode((INPUTS / "every_op.mlir").read_text())


def test_truncated_bytecode(refusal, bytecode):
    for length in [*range(4, 30), *range(30, len(bytecode), 97), len(bytecode) - 1]:
        assert "input.mlir: error" in refusal(bytecode[:length])
    assert "this bytecode is cut short" in refusal(bytecode[: len(bytecode) // 2])


def test_damaged_bytecode_is_refused_or_usable(read, bytecode):
    usable = 0
    for seed in range(30):
        chance, damaged = random.Random(seed), bytearray(bytecode)
        damaged[chance.randrange(4, len(damaged))] = chance.randrange(256)
        with contextlib.suppress(TosaPyError):
            usable += bool(read(bytes(damaged)).operation.get_asm(binary=True))
    assert 0 < usable < 30


def test_a_constant_with_less_data_than_its_type(refusal):
    data = unchecked_bytecode("module attributes {a.b = dense<[1, 2, 3]> : tensor<3xi32>} {}")
    shape = encode(13, 1, 2 * 3)
    assert data.count(shape) == 1
    assert "less data than its type" in refusal(data.replace(shape, encode(13, 1, 2 * 60)))


@pytest.mark.parametrize(
    ("value", "element"),
    [("1.0", "tf32"), ("1.0", "f4E2M1FN"), ("(1, 2)", "complex<i4>"), ("true", "i1"), ("3", "i48")],
)
def test_a_splat_of_an_odd_width_is_sound(read, value, element):
    text = f"module attributes {{a.b = dense<{value}> : tensor<100x{element}>}} {{}}"
    assert str(read(unchecked_bytecode(text))) == str(read(text))


def test_a_later_bytecode_version(refusal):
    assert "--emit-bytecode-version=6" in refusal(b"ML\xefR" + encode(7) + b"MLIR30\0")


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"", b"\0", "not MLIR text"),
        (b"module {", b" ", "blank space"),
        (b"ML\xefR", b"\0", "damaged"),
        (b"ML\xefR" + encode(6) + b"\0\5" + encode(1 << 40), b"\0", "larger than 16 GiB"),
        (b"// ", b"x", "of one character"),
    ],
    ids=["zeros", "spaces", "bytecode", "long-section", "comment"],
)
def test_compression_bomb(tmp_path, start, filler, message):
    # Members of a gzip file may follow each other: this one unpacks to 4 GB.
    member = zlib.compress(filler * (8 << 20), wbits=31)
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(start) + member * 512)
    done = capped(path)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
