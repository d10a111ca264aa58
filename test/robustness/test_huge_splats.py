"""A splat of 10^12 elements goes through every pass under a cap on memory and processor time."""

import numpy as np
import pytest
import safetensors.numpy

from fuzz.pipelines import PADDING_TARGET, WEIGHTS, with_files
from support import command
from support.inspecting import built_in_passes
from support.processes import limited
from support.qdq import Encoding, Graph, Tensor

CAPS = limited(AS=3 << 30, CPU=60)
# Of 10^12 elements: square, and with nearly all of them along either axis.
MATRICES = [(10**6, 10**6), (10**11, 10), (10, 10**11)]
WINDOW = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>"
PIPELINES = [
    "tosa-fix-shapes",
    "tosa-reduce-transposes",
    "tosa-minimize-transposes",
    "tosa-minimize-transposes{permute-signature max-constant-growth=0}",
    "tosa-legalize{target=ethos-u55}",
    "tosa-legalize{target=x86-vnni}",
    f"tosa-legalize{{target={PADDING_TARGET}}}",
    "tosa-simplify",
    "tosa-simplify{fast-math}",
    "tosa-fold-batch-norm",
    "tosa-strip-qdq{policy=all}",
    "tosa-adaptive-qdq{target=ethos-u85}",
    "tosa-qdq-to-integer{integer-io}",
    f"tosa-weights-as-inputs{{file={WEIGHTS}}}",
    f"tosa-inline-weights{{file={WEIGHTS}}}",
    "tosa-prepare{target=ethos-u85 strict=false}",
    "tosa-partition{target=ethos-u55}",
    "tosa-tune{target=ethos-u85}",
    "tosa-sink-constants",
    "tosa-x86-kernels{target=x86-avx2}",
    "tosa-report-unsupported{target=ethos-u55}",
]


class SplatGraph(Graph):
    def splat(self, shape, element="f32"):
        x = Tensor(f"%{len(self.lines)}", tuple(shape), element)
        number = "true" if element == "i1" else "3.0" if "f" in element else "3"
        data = f"dense<{number}> : {x.type}"
        self.lines.append(f'{x.name} = "tosa.const"() <{{values = {data}}}> : () -> {x.type}')
        return x

    def product(self, name, x, weights, *bias):
        element = "i32" if x.element == "i8" else x.element
        zero = self.constant([5 * (x.element == "i8")], x.element)
        shape = (*x.shape[:-1], weights.shape[0 if bias else 2])
        attributes = f"{WINDOW}, acc_type = {element}" if bias else ""
        operands = (x, weights, *bias, zero, zero)
        return self.op(name, *operands, shape=shape, element=element, attributes=attributes)


def moved(g, shape, element):
    x = g.transpose(g.argument(shape, element), [1, 0])
    other = g.transpose(g.splat(shape, element), [1, 0])
    return g.transpose(g.op("select", g.splat(x.shape, "i1"), x, other, element=element), [1, 0])


def layer(g, shape, element, name):
    outputs, inputs = shape
    if name == "matmul":
        return g.product(
            name, g.argument((1, 2, inputs), element), g.splat((1, inputs, outputs), element)
        )
    x, weights = g.argument((1, 1, 2, inputs), element), g.splat((outputs, 1, 1, inputs), element)
    y = g.product(name, x, weights, g.splat([outputs], "i32" if element == "i8" else element))
    if element == "i8":
        return y
    factors = np.arange(1, 11).reshape(1, 1, 1, 10)
    y = g.op("mul", y, g.constant(factors) if outputs == 10 else g.splat((1, 1, 1, outputs)))
    return g.op("add", y, g.op("rsqrt", g.splat((1, 1, 1, outputs))))


def quantized(g, shape, name):
    (outputs, inputs), encoding = shape, Encoding(0.1, 3)

    def read(shape):
        return g.pair(g.argument(shape), encoding)

    def stored(shape):
        return g.dequantize(g.splat(shape, "i8"), Encoding(0.01))

    if name == "conv2d":
        y = g.product(
            name, read((1, 1, 2, inputs)), stored((outputs, 1, 1, inputs)), g.splat([outputs])
        )
    elif name == "matmul":
        y = g.product(name, read((1, 2, inputs)), g.pair(g.splat((1, inputs, outputs)), encoding))
    elif name == "scale":
        y = g.op("mul", g.cast(g.argument(shape, "i8"), "f32"), g.splat(shape))
    else:
        y = g.op("tanh", g.op(name, g.op(name, read(shape), g.splat(shape)), stored(shape)))
    return g.pair(y, encoding)


def reduced(g, shape):
    x = g.op("add", g.cast(g.argument(shape, "i8"), "i32"), g.splat(shape, "i32"))
    return g.op("reduce_max", x, shape=(1, shape[1]), attributes="axis = 0 : i32")


def modules():
    recipes = [
        *((moved, element) for element in ("f32", "i1", "i8", "bf16", "f64", "i64")),
        *((layer, element, name) for element in ("f32", "i8") for name in ("conv2d", "matmul")),
        *((quantized, name) for name in ("conv2d", "matmul", "add", "mul", "scale")),
        (reduced,),
    ]
    for build, *arguments in recipes:
        for shape in MATRICES:
            g = SplatGraph()
            yield g.text(build(g, shape, *arguments))


def test_every_pass_is_here():
    # Calibration must run the module, so it has a test of its own below.
    assert {each.partition("{")[0] for each in PIPELINES} | {"tosa-quantize"} == built_in_passes()


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_splats_are_never_expanded(pipeline, tmp_path):
    texts, weights = list(modules()), tmp_path / "weights.safetensors"
    safetensors.numpy.save_file({}, weights, {"tosa_py.weights_version": "1"})
    flags = ("--split-input-file", "-p", f"builtin.module({with_files(pipeline, weights)})")
    done = command("tosa-py-opt", *flags, input="// -----\n".join(texts), preexec_fn=CAPS)
    assert done.returncode == 0, done.stderr[-2000:]
    assert done.stdout.count("func.func @main") == len(texts)
    # A small splat, such as a bias of 10^6 elements, may be written out to pad it.
    assert len(done.stdout) + weights.stat().st_size < 50_000_000


def test_calibration_refuses_what_it_cannot_hold(tmp_path):
    g = SplatGraph()
    text = g.text(g.op("add", g.splat(MATRICES[0]), g.argument((1, 1))))
    np.savez(tmp_path / "samples.npz", input0=np.ones((2, 1, 1), np.float32))
    flag = f"--tosa-quantize=calibration={tmp_path / 'samples.npz'}"
    done = command("tosa-py-opt", flag, input=text, preexec_fn=CAPS)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "error: out of memory" in done.stderr
