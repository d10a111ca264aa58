"""`from_torch`, against PyTorch."""

import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tosa_py
from support import ROOT, command, op_counts, results_of

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def cases():
    """Loaded here, so that collecting the tests does not import PyTorch."""
    return SimpleNamespace(**runpy.run_path(str(HERE / "Inputs/torch_cases.py")))


def assert_matches(cases, module, network, *inputs, tolerance=2e-5):
    actual = results_of(module, [each.numpy() for each in inputs])
    for ours, theirs in zip(actual, cases.outputs_of(network, *inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, strict=True)


@pytest.mark.parametrize("family", ["resizes", "pools", "convolutions", "sequences"])
def test_layers(cases, family):
    network, inputs = cases.side_by_side(family)
    assert_matches(cases, tosa_py.from_torch(network, inputs), network, *inputs)


def test_unsigned_inputs_and_outputs(cases):
    network, x = cases.Pixels(), cases.torch.arange(256).byte()
    assert_matches(cases, tosa_py.from_torch(network, x), network, x)


def test_keywords_flags_and_a_dict_of_outputs(cases):
    network, x, ids = cases.Mixed(), cases.torch.randn(2, 4), cases.torch.tensor([3, 1])
    module = tosa_py.from_torch(network, {"x": x.numpy(), "doubles": True, "ids": ids})
    assert_matches(cases, module, lambda x, ids: network(x, ids, True), x, ids)


def test_one_tensor_as_two_inputs(cases):
    network, (x, y) = cases.Calling(cases.torch.sub), cases.torch.randn(2, 3)
    assert_matches(cases, tosa_py.from_torch(network, (x, x)), network, x, y)


def test_a_model_in_training_mode_does_not_change(cases):
    nn, x = cases.nn, cases.torch.randn(2, 4)
    network = nn.Sequential(
        nn.ReLU(inplace=True), nn.BatchNorm1d(4), nn.Dropout().eval(), nn.Dropout()
    )
    module = tosa_py.from_torch(network, x)
    assert [layer.training for layer in network] == [True, True, False, True]
    assert network[1].num_batches_tracked == 0
    assert x.min() < 0
    assert_matches(cases, module, lambda x: (network.eval()(x), x), x)


def test_an_exported_program_with_a_dynamic_batch(cases):
    torch, network = cases.torch, cases.nn.Linear(4, 3)
    open_batch = [{0: torch.export.Dim("batch")}]
    program = torch.export.export(network, (torch.randn(2, 4),), dynamic_shapes=open_batch)
    assert_matches(cases, tosa_py.from_torch(program), network, torch.randn(2, 4))
    assert_matches(cases, tosa_py.from_torch(program, x := torch.randn(5, 4)), network, x)


@pytest.mark.parametrize(("dtype", "per_channel"), [("int8", True), ("uint8", False)])
def test_a_model_that_pt2e_quantized(cases, dtype, per_channel):
    network, x = cases.quantized(getattr(cases.torch, dtype), per_channel)
    module = tosa_py.from_torch(network, x)
    step = [node.args[1] for node in network.graph.nodes if "per_tensor" in str(node.target)][-1]
    assert_matches(cases, module, network, x, tolerance=1.01 * step)
    tosa_py.run(module, tosa_py.Prepare(target="ethos-u85", integer_io=True, strict=True))
    assert op_counts(module)["tosa.rescale"]
    assert_matches(cases, module, network, x, tolerance=2.01 * step)


def source_line(position):
    return Path(position.file).read_text().splitlines()[position.line - 1]


def test_a_remark_points_at_the_users_line(cases):
    module = tosa_py.from_torch(cases.Wrapped(), cases.torch.randn(1, 3, 4, 5))
    remarks = tosa_py.run(module, tosa_py.MinimizeTransposes()).remarks
    assert {source_line(each.position).strip() for each in remarks} == {"x = self.layers(x)"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("masking", "depends on the data"),
        ("branching", "PyTorch cannot export"),
        ("noise", "random numbers"),
        ("determinant", "torch-mlir"),
    ],
)
def test_what_cannot_work_names_its_line(cases, name, message):
    with pytest.raises(tosa_py.TosaPyError, match=message) as refusal:
        tosa_py.from_torch(cases.Calling(getattr(cases, name)), cases.torch.randn(3, 3))
    (diagnostic,) = refusal.value.diagnostics
    assert diagnostic.position.file.endswith("torch_cases.py")
    assert "return" in source_line(diagnostic.position)


def test_state_is_refused(cases):
    with pytest.raises(tosa_py.TosaPyError, match="changes 'total' as it runs"):
        tosa_py.from_torch(cases.Accumulator(), cases.torch.randn(3))


@pytest.mark.parametrize(
    "kind",
    [
        *("vit", "bert", "llama", "conformer", "unet", "yolo", "espcn", "tcresnet", "lstm"),
        *("gru", "mbv3", "resnext", "normnet", "autoencoder"),
    ],
)
def test_five_lines_reach_vela(cases, kind, tmp_path):
    seeded = runpy.run_path(str(ROOT / "benchmarks/npu_networks.py"))["seeded"]
    network, (unseen, *samples) = seeded(kind, 9)
    prepare = partial(tosa_py.Prepare, target="ethos-u85", integer_io=True, strict=True)

    module = tosa_py.from_torch(network, samples[0])
    tosa_py.run(module, prepare(calibration=samples))
    tosa_py.write_module(module, tmp_path / "net.tosa")

    done = command("vela", "net.tosa", "--accelerator-config", "ethos-u85-256", cwd=tmp_path)
    assert "CPU operators = 0 " in done.stdout, done.stdout + done.stderr
    actual = results_of(module, [unseen.numpy()])
    for ours, theirs in zip(actual, cases.outputs_of(network, unseen), strict=True):
        assert np.linalg.norm(ours - theirs) < 0.15 * np.linalg.norm(theirs)


def test_a_layers_own_train_method_is_called_and_undone(cases):
    network, x = cases.Merging(3, 2), cases.torch.randn(1, 3)
    weights = network.weight.tolist()
    module = tosa_py.from_torch(network, x)
    assert (network.training, network.is_merged, network.weight.tolist()) == (True, False, weights)
    assert_matches(cases, module, network.eval(), x)


def test_a_counter_that_no_result_reads_is_dropped(cases):
    network, x = cases.Counting(), cases.torch.randn(3)
    module = tosa_py.from_torch(network, x)
    assert (network.calls, network.shapes) == (0, [])
    assert_matches(cases, module, network, x)


@pytest.mark.filterwarnings("ignore:The tensor attribute")
def test_state_in_a_plain_attribute_is_refused(cases):
    with pytest.raises(tosa_py.TosaPyError, match="keeps state in an attribute"):
        tosa_py.from_torch(cases.Remembering(), cases.torch.randn(3))


def test_a_written_argument_is_a_result_once(cases):
    inputs = [np.array(each, np.float32) for each in ([4], [1, 2, 3], [10])]
    module = tosa_py.from_torch(cases.Calling(cases.shifting), inputs)
    assert [each.tolist() for each in results_of(module, inputs)] == [9, [14], [2, 3, 4]]
    assert inputs[1].tolist() == [1, 2, 3]


def test_weights_of_four_bits_with_a_scale_for_each_group(cases):
    weights = cases.torch.tensor([[-8, 7, 1, 2]], dtype=cases.torch.int8)
    x = np.array([[1, 2, 3, 4]], np.float32)
    module = tosa_py.from_torch(cases.in_four_bits(weights, cases.torch.tensor([[0.5, 10]])), x)
    assert results_of(module, [x])[0].tolist() == [[113]]


def test_a_norm_of_f32_has_no_f64(cases):
    network = cases.nn.Sequential(cases.nn.LayerNorm(4), cases.Calling(lambda x: x.std() > 0.5))
    assert "f64" not in str(tosa_py.from_torch(network, cases.torch.randn(3, 4)))


def test_an_op_with_no_rule_for_its_type_is_refused(cases):
    x = cases.torch.ones(1, 1, 3, 3, dtype=cases.torch.int64)
    with pytest.raises(tosa_py.TosaPyError, match=r"aten\.conv2d: .*convolution of int64"):
        tosa_py.from_torch(cases.Calling(cases.functional.conv2d), (x, x))


def test_the_check_runs_the_model_and_not_its_export(cases):
    with pytest.raises(tosa_py.TosaPyError, match=r"gives 0\.0 where PyTorch gives 2\.0"):
        tosa_py.from_torch(cases.Calling(cases.exported_otherwise), cases.torch.tensor([-2.0]))


def test_the_check_passes_ties_that_pytorch_breaks_as_it_likes(cases):
    network = cases.Calling(lambda x: x.relu().topk(12).indices.int())
    x = cases.torch.arange(40.0)
    assert_matches(cases, tosa_py.from_torch(network, x), network, x)
