"""Parts that no public name reaches, and faults that must be planted to be seen."""

import _thread
import gzip
import itertools
import lzma
import math
import random
import runpy
import subprocess
import sys
from functools import partial
from operator import call
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import tosa_py
from support import (
    ROOT,
    op_counts,
    parse,
    transformed,
)
from support.kernel_layers import Layers
from support.layout_graphs import random_graph
from support.onnx_models import model_of, normal, on_cpu, rare
from tosa_py.frontends.check import checking
from tosa_py.frontends.check.closeness import difference
from tosa_py.frontends.onnx import graph as onnx_graph
from tosa_py.io import unpacking
from tosa_py.ir import capi
from tosa_py.ir.graph import blocks, functions, walk
from tosa_py.legality.facts import MEASURES
from tosa_py.passes.integer.rescaling import multipliers
from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.block_graph import BlockGraph
from tosa_py.passes.transposes.blocks import traffic
from tosa_py.passes.transposes.constant_store import ConstantStore
from tosa_py.passes.transposes.editor import BlockEditor
from tosa_py.passes.transposes.materializing import Materializer
from tosa_py.passes.transposes.permutations import permute
from tosa_py.passes.transposes.planning import plan_block
from tosa_py.passes.transposes.problem import Quality
from tosa_py.passes.transposes.rules import RULES
from tosa_py.passes.transposes.solving.elimination import eliminate
from tosa_py.passes.transposes.solving.integer_program import optimize
from tosa_py.runtime import compiling
from tosa_py.targets import catalog, load_target, machine, openvino_query
from tosa_py.targets.limits import FACTS

# The algebra of views against numpy, on seeded chains of transposes and reshapes


SHAPE = (2, 2, 4, 2, 2)
DATA = np.arange(64).reshape(SHAPE)
SHAPES = [SHAPE, (4, 4, 4), (2, 16, 2), (8, 8), (2, 1, 4, 8), (4, 2, 2, 4)]


def random_view(pick):
    """A view of DATA, and the array that it stands for."""
    view, array = views.whole(SHAPE), DATA
    for _ in range(pick.randint(1, 2)):
        order, shape = tuple(pick.sample(range(array.ndim), array.ndim)), pick.choice(SHAPES)
        view = views.regroup(permute(view, order), shape)
        array = array.transpose(order).reshape(shape)
    return view, array


@pytest.mark.parametrize("seed", range(4))
def test_gather_gives_the_data_of_a_view(seed):
    pick = random.Random(seed)
    for _ in range(25):
        view, array = random_view(pick)
        dims, perms = views.gather(view)
        gathered = DATA.reshape(dims).transpose(perms).reshape(views.shape_of(view))
        np.testing.assert_array_equal(gathered, array)


@pytest.mark.parametrize("seed", range(4))
def test_detour_leads_from_one_view_to_another(seed):
    pick = random.Random(seed)
    for _ in range(50):
        (source, given), (wanted, expected) = random_view(pick), random_view(pick)
        start, order = views.detour(views.memory_order(source), wanted)
        moved = given.reshape(views.shape_of(start)).transpose(order)
        np.testing.assert_array_equal(moved.ravel(), expected.ravel())


# The plan for transposes, against brute force


def check_plan(seed):
    """True if the graph was small enough for brute force, and had a choice to make."""
    module = parse(random_graph(seed, size=4 + seed % 6))
    graph, store = (
        BlockGraph(blocks(functions(module.operation)[0])[0], RULES, True),
        ConstantStore(),
    )
    before = traffic(module.operation)
    plan = plan_block(graph, store)
    Materializer(plan.layouts, BlockEditor(graph, store, share_shapes=True)).apply()
    module.operation.verify()
    after, problem = traffic(module.operation), plan.problem
    assert [a - b for a, b in zip(after, before, strict=True)] == [
        a - b for a, b in zip(plan.after, plan.before, strict=True)
    ]
    if not 1 < math.prod(problem.sizes.values()) <= 3000:
        return False
    every_plan = itertools.product(*map(range, problem.sizes.values()))
    best = min(problem.cost(dict(zip(problem.sizes, each, strict=True))) for each in every_plan)
    assert plan.quality is Quality.OPTIMAL
    assert plan.after == best[:2]
    for solver in (eliminate, lambda part: optimize(part)[0]):
        choices = {v: choice for part in problem.parts() for v, choice in solver(part).items()}
        assert problem.cost(choices)[:2] == best[:2]
    return True


def test_planned_cost_is_optimal_and_is_what_the_ir_gets():
    assert sum(map(check_plan, range(200))) > 100


# The check of an import must catch a wrong conversion


@pytest.fixture
def plant(monkeypatch):
    """Make the importer convert one kind of node by this wrong rule."""
    return lambda kind, rule: monkeypatch.setitem(onnx_graph._DECOMPOSITIONS, kind, rule)


def test_a_wrong_conversion_is_an_error_at_its_node(plant):
    plant("Gemm", lambda edit, node: edit.op("MatMul", *node.input))
    body = "a = Tanh(x) [scaled] b = Gemm<alpha = 1.002>(a, w) c = Sigmoid(b) y = Add(c, b)"
    model = model_of(body, "float[4, 4] x", w=normal(4, 4))
    message = r"^<onnx>\(scaled\): error: .* this Gemm gives \S+ where ONNX gives .*check=False"
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.from_onnx(model)
    assert on_cpu(tosa_py.from_onnx(model, check=False), normal(4, 4))[0].shape == (4, 4)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_fault_that_only_large_integers_show(plant, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(checking, "_LARGE_BYTES", 0)

    def in_32_bits(edit, node):
        narrow = [edit.cast(each, onnx.TensorProto.INT32) for each in node.input]
        return edit.cast(edit.op("Add", *narrow), onnx.TensorProto.INT64)

    plant("Add", in_32_bits)
    with pytest.raises(tosa_py.TosaPyError, match=r"\(wide\), the import of this Add"):
        tosa_py.from_onnx(model_of("y = Add(x, z)", "int64[8] x, int64[8] z", "int64[] y"))


@pytest.mark.parametrize(
    ("node", "signature", "rule"),
    [
        (
            "ArgMin",
            ("int8[6, 20] x", "int64[] y"),
            lambda edit, x: edit.op("ArgMin", edit.op("Max", x, np.int8(-127))),
        ),
        (
            "ReduceLogSumExp",
            ("double[6] x", "double[] y"),
            lambda edit, x: edit.op("Log", edit.op("ReduceSum", edit.op("Exp", x))),
        ),
    ],
)
def test_a_fault_at_the_ends_of_a_type(plant, node, signature, rule):
    plant(node, lambda edit, node: rule(edit, node.input[0]))
    with pytest.raises(
        tosa_py.TosaPyError, match=rf"\((large|extreme)\), the import of this {node}"
    ):
        tosa_py.from_onnx(model_of(f"y = {node}(x)", *signature))


def test_a_division_is_tried_on_negative_numbers_although_zero_is_rejected(plant):
    plant("Div", lambda edit, node: edit.op("Div", edit.op("Abs", node.input[0]), node.input[1]))
    with pytest.raises(tosa_py.TosaPyError, match="this Div gives"):
        tosa_py.from_onnx(model_of("y = Div(x, z)", "int8[5000] x, int8[5000] z", "int8[] y"))


def test_a_fault_between_quantizes_is_not_taken_for_a_tie(plant):
    plant("Relu", lambda edit, node: edit.op("Abs", *node.input))
    body = """a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) [culprit] c = Relu(b)
        d = QuantizeLinear(c, s, z) y = DequantizeLinear(d, s, z)"""
    with pytest.raises(tosa_py.TosaPyError, match=r"\(culprit\)"):
        tosa_py.from_onnx(model_of(body, s=np.float32(0.03), z=np.uint8(128)))


def test_a_fault_in_a_weight_is_found_where_it_is_made(plant):
    plant("Sin", lambda edit, node: edit.op("Cos", *node.input))
    body = "[culprit] a = Sin(w) b = Neg(a) y = MatMul(x, b)"
    with pytest.raises(tosa_py.TosaPyError, match=r"\(culprit\)"):
        tosa_py.from_onnx(model_of(body, "float[2, 100] x", w=normal(100, 100)))


@pytest.mark.parametrize(
    ("expected", "found", "agree"),
    [
        (np.int64([2**60]), np.int64([2**60 + 1]), False),
        (np.uint8([200]), np.int8([-56]), True),
        (np.int32([1]), np.int64([1]), False),
        (np.float32([1, 2]), np.float32([[1, 2]]), False),
        (np.float32([1, np.nan, np.inf]), np.float32([1.00001, np.nan, np.inf]), True),
        (np.float32([1]), np.float32([np.nan]), False),
        (np.float32([1]), np.float32([np.inf]), False),
        (np.float32([-1e9, -1e9, 1]), np.float32([-1e9, -1e9, 1.01]), False),
        (np.float16([1]), np.float16([1.002]), True),
        (np.float64([1]), np.float64([1 + 1e-7]), False),
    ],
)
def test_each_type_has_its_own_tolerance(expected, found, agree):
    assert (difference(expected, found, "the source") is None) == agree


def test_the_check_names_a_wrongly_converted_node_of_pytorch(monkeypatch):
    from tosa_py.frontends.aten import converting

    cases = SimpleNamespace(**runpy.run_path(str(ROOT / "test/frontends/Inputs/torch_cases.py")))
    monkeypatch.setitem(converting._ALWAYS, "aten.tanh", lambda site, x: x.apply("erf"))
    # At the example, both functions give 0.
    network, x = cases.ScaledTanh(), -cases.torch.ones(5)
    with pytest.raises(tosa_py.TosaPyError, match=r"seeded inputs .* aten\.tanh gives") as refusal:
        tosa_py.from_torch(network, x)
    file, line, _ = refusal.value.diagnostics[0].position
    assert Path(file).read_text().splitlines()[line - 1].strip() == "y = torch.tanh(x + 1)"
    assert op_counts(tosa_py.from_torch(network, x, check=False))["tosa.erf"] == 1


# A Ctrl-C that arrives while MLIR's C++ runs is not lost in the callback that comes next


def after_ctrl_c(native, *arguments):
    """No Python code runs between the two calls, so the interrupt waits for a callback."""
    list(map(call, [_thread.interrupt_main, partial(native, *arguments)]))


def test_ctrl_c_while_writing_bytecode(monkeypatch):
    module = parse("")
    write = partial(after_ctrl_c, capi._library("mlir").mlirOperationWriteBytecode)
    monkeypatch.setattr(
        capi, "_library", lambda _: SimpleNamespace(mlirOperationWriteBytecode=write)
    )
    with pytest.raises(KeyboardInterrupt):
        capi.stream_bytecode(module.operation, lambda *_: None)


def test_ctrl_c_while_walking(monkeypatch):
    module = parse("")
    op_class = type(module.operation)
    native = op_class.walk
    monkeypatch.setattr(op_class, "walk", lambda *arguments: after_ctrl_c(native, *arguments))
    with pytest.raises(KeyboardInterrupt):
        walk(module.operation)


# Limits on packed files, lowered so that a small file meets them


def packed_zeros(path, compress):
    """A compressed module whose one attribute is 6 MB of zeros."""
    module = parse(f"""module attributes {{a.b = dense_resource<r> : tensor<6000000xi8>}} {{}}
      {{-# dialect_resources: {{builtin: {{r: "0x01000000{"00" * 6_000_000}"}}}} #-}}""")
    tosa_py.write_module(module, path)
    path.write_bytes(compress(path.read_bytes()))
    return path


def test_text_may_not_pack_at_any_ratio(tmp_path, monkeypatch):
    path = packed_zeros(tmp_path / "m.mlir", gzip.compress)
    assert "a.b" in tosa_py.read_module(path).operation.attributes
    monkeypatch.setattr(unpacking, "FREE_TEXT_SIZE", 1 << 20)
    with pytest.raises(tosa_py.TosaPyError, match="more than 1 MiB and 500 times its size"):
        tosa_py.read_module(path)


def test_bytecode_may_pack_at_any_ratio_up_to_the_limit(tmp_path, monkeypatch):
    path = packed_zeros(tmp_path / "m.mlirbc", partial(lzma.compress, preset=0))
    monkeypatch.setattr(unpacking, "FREE_TEXT_SIZE", 0)
    assert "a.b" in tosa_py.read_module(path).operation.attributes
    monkeypatch.setattr(unpacking, "MAX_UNPACKED", 5_000_000)
    with pytest.raises(tosa_py.TosaPyError, match="GiB"):
        tosa_py.read_module(path)


# Machines other than this one


def test_instructions_that_the_cpu_lacks(monkeypatch):
    monkeypatch.setattr(compiling, "_features", lambda: ("avx2",))
    layers = Layers(5)
    text = layers.text(layers.layer("winograd"))
    with pytest.raises(tosa_py.TosaPyError, match="needs avx_vnni, which this CPU lacks"):
        tosa_py.compile(parse(text), target="x86-avx-vnni")
    with pytest.raises(tosa_py.TosaPyError, match="avx512f, which this CPU lacks"):
        tosa_py.compile(transformed(text, "tosa-legalize{target=x86-avx512-vnni}"))


@pytest.mark.parametrize("flags", ["avx2 avx_vnni", "avx2", ""])
def test_host_reads_the_cpu(tmp_path, monkeypatch, flags):
    if flags:
        (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nflags\t\t: {flags}\n")
    monkeypatch.setattr(machine, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setitem(catalog._QUERIES["host"], "cpu-features", machine.cpu_features.__wrapped__)
    host = load_target("host")
    assert host.lineage == ("host", "generic")
    assert host.capability("cpu-features").value == (tuple(flags.split()) or None)


def test_the_query_never_loads_telemetry():
    command = [sys.executable, "-P", "-v", openvino_query.__file__, *sys.path]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "import 'openvino._pyopenvino'" in imports
    assert "import 'openvino_telemetry" not in imports
    assert "import 'openvino.tools.ovc" not in imports


# Tables that must agree, and arithmetic that no model's scales reach


def test_each_fact_is_measured_and_documented():
    assert set(MEASURES) == set(FACTS)
    manual = (ROOT / "docs/targets.md").read_text()
    assert [fact for fact in FACTS if f"`{fact}`" not in manual] == []


@pytest.mark.parametrize("bits", [15, 31])
def test_multiplier_that_rounds_up_to_a_power_of_two(bits):
    multiplier, shift = multipliers(np.array([1 - 2.0**-40]), bits)
    assert (multiplier, shift) == (2 ** (bits - 1), bits - 1)


def test_the_check_sees_a_branch_that_no_seeded_input_takes(monkeypatch):
    from tosa_py.frontends.onnx import upgrading

    monkeypatch.setattr(upgrading, "_flat_hardmax", lambda edit, node: None)
    with pytest.raises(tosa_py.TosaPyError, match=r"culprit.*the import of this If gives"):
        tosa_py.from_onnx(rare("Hardmax(x)", "Neg(x)", 11))
