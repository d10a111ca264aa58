"""Quantize two trained networks with tosa-py and with ONNX Runtime, and compare each with float.

    python benchmarks/trained_accuracy.py [--only resnet18 | minilm]

It needs the `export`, `benchmark` and `vela` extras, and downloads timm's resnet18.a1_in1k and
sentence-transformers' all-MiniLM-L6-v2. No input that is measured comes from a photograph or a
sentence that calibration saw. The status is 1 if tosa-py at 8 bits is further from float than ONNX
Runtime, if MiniLM's cosine at 16 bits is below 0.99, or if Vela refuses a network.
"""

import argparse
import itertools
import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization

import tosa_py
from tables import write_rows
from tosa_py.evaluate import Interpreter
from tosa_py.io.arm_tools import serialize
from tosa_py.ir import signature
from tosa_py.ir.graph import functions
from vela_cycles import cycles

# These are inside scikit-image's wheel.
PHOTOGRAPHS = (
    *("astronaut", "camera", "coffee", "brick", "hubble_deep_field", "immunohistochemistry"),
    *("chelsea", "rocket", "clock", "coins", "grass", "retina"),
)
SUBJECTS = (
    *("The old ferry", "My neighbour's cat", "A tired engineer", "Nobody in the village"),
    *("The central bank", "Her youngest daughter", "An orchestra from Lisbon", "Each satellite"),
)
PREDICATES = (
    "left before dawn.",
    "did not expect so much rain in the first week of August.",
    "has been waiting, with some patience, for the results of 17 separate tests.",
    "will return on Friday; is that too late for dinner?",
    "was mentioned twice.",
    "keeps a careful record of every mistake, however small it may seem at the time.",
    "cannot explain why the lights went out!",
    "turned north after passing the ruined lighthouse and its two gardens.",
)
TOKENS = 32
Sample = tuple[np.ndarray, ...]


class Network(NamedTuple):
    model: torch.nn.Module
    calibration: list[Sample]
    unseen: list[Sample]


def resnet18() -> Network:
    import skimage.data
    import timm
    from PIL import Image

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    def crops(names: tuple[str, ...], count: int) -> Iterator[Sample]:
        random = np.random.default_rng(0)
        for name in itertools.islice(itertools.cycle(names), count):
            image = Image.fromarray(getattr(skimage.data, name)()).convert("RGB")
            side = min(image.size) * random.uniform(0.5, 1)
            left, top = (random.uniform(0, each - side) for each in image.size)
            yield (transform(image.crop((left, top, left + side, top + side)))[None].numpy(),)

    return Network(model, list(crops(PHOTOGRAPHS[:6], 32)), list(crops(PHOTOGRAPHS[6:], 18)))


class _Embedder(torch.nn.Module):
    """The mean of the tokens that are no padding, as sentence-transformers computes it."""

    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        if mask is None:
            return self.encoder(ids)[0].mean(1)
        tokens, weights = self.encoder(ids, attention_mask=mask)[0], mask[..., None].float()
        return (tokens * weights).sum(1) / weights.sum(1).clamp(min=1e-9)


def minilm() -> Network:
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = AutoTokenizer.from_pretrained(name)

    def sentences(half: slice) -> list[Sample]:
        texts = [" ".join(each) for each in itertools.product(SUBJECTS[half], PREDICATES[half])]
        found = tokenizer(texts, padding="max_length", max_length=TOKENS, return_tensors="np")
        return list(zip(found["input_ids"][:, None], found["attention_mask"][:, None], strict=True))

    model = _Embedder(AutoModel.from_pretrained(name)).eval()
    return Network(model, sentences(slice(4)), sentences(slice(4, 8)))


def with_onnx_runtime(network: Network, folder: Path) -> list[np.ndarray]:
    """Its static quantizer as documented: QDQ, int8, weights per channel, min-max ranges."""
    # It would quantize a mask along with the scores, and lose those. So it gets no padding.
    calibration, unseen = (
        [{"x": x[mask[0] > 0][None] if mask else x} for x, *mask in samples]
        for samples in (network.calibration, network.unseen)
    )
    example, axes = (torch.from_numpy(calibration[0]["x"]),), {"x": {1: "length"}}
    dynamic = axes if len(network.unseen[0]) > 1 else None
    exported, prepared, quantized = (str(folder / f"{each}.onnx") for each in "abc")
    torch.onnx.export(
        network.model, example, exported, input_names=["x"], dynamic_axes=dynamic, dynamo=False
    )
    quantization.quant_pre_process(exported, prepared, skip_symbolic_shape=True)
    feeds = iter(calibration)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Any:
            return next(feeds, None)

    quantization.quantize_static(prepared, quantized, Reader(), per_channel=True)
    # Its fused kernels saturate on CPUs without VNNI, which is no fault of the quantizer.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(quantized, options)
    return [session.run(None, each)[0] for each in unseen]


def with_tosa_py(network: Network, export: Path, **options: Any) -> tuple[list[np.ndarray], Any]:
    """The results of the integer module that goes to the NPU, and that module."""
    module = tosa_py.read_module(export)
    prepare = tosa_py.Prepare(
        "ethos-u85", True, strict=True, calibration=network.calibration, **options
    )
    tosa_py.run(module, prepare)
    function = functions(module.operation)[0]
    (result,) = signature.signature_attributes(function, "res_attrs")
    arguments = signature.signature_attributes(function, "arg_attrs")
    top = 2 ** (options.get("activation_bits", 8) - 1)

    def integers(real: np.ndarray, attributes: dict[str, Any]) -> np.ndarray:
        if signature.SCALE not in attributes:
            return real
        steps = np.rint(real / attributes[signature.SCALE].value)
        return np.clip(steps + attributes[signature.ZERO_POINT].value, -top, top - 1)

    interpreter = Interpreter(function)
    outputs = [interpreter.run(list(map(integers, each, arguments)))[0] for each in network.unseen]
    zero_point, scale = (result[key].value for key in (signature.ZERO_POINT, signature.SCALE))
    return [(each.astype(np.float64) - zero_point) * scale for each in outputs], module


def closeness(expected: np.ndarray, results: list[np.ndarray]) -> tuple[float, float, float]:
    """The mean and the least cosine, and the signal-to-noise ratio."""
    actual = np.reshape(results, expected.shape)
    norms = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
    cosines = (expected * actual).sum(1) / norms
    ratio = 10 * np.log10((expected**2).sum() / ((expected - actual) ** 2).sum())
    return float(cosines.mean()), float(cosines.min()), float(ratio)


def compiles(module: Any) -> bool:
    try:
        return cycles(serialize(module.operation), "ethos-u85-256") > 0
    except tosa_py.TosaPyError:
        return False


def measure(name: str, network: Network, folder: Path) -> bool:
    with torch.no_grad():
        outputs = [network.model(*map(torch.from_numpy, each)) for each in network.unseen]
    expected = torch.cat(outputs).numpy().astype(np.float64)
    example = tuple(map(torch.from_numpy, network.calibration[0]))
    tosa_py.write_module(tosa_py.from_torch(network.model, example), folder / "net.mlirbc")

    def row(tool: str, results: list[np.ndarray], is_whole: bool | None = None) -> float:
        mean, least, ratio = closeness(expected, results)
        whole = {None: "", True: "yes", False: "no"}[is_whole]
        write_rows([[name, tool, f"{mean:.4f}", f"{least:.4f}", f"{ratio:.1f}", whole]])
        return mean if is_whole is not False else -1

    peer = row("ONNX Runtime, 8 bits", with_onnx_runtime(network, folder))
    results, module = with_tosa_py(network, folder / "net.mlirbc")
    passed = row("tosa-py, 8 bits", results, compiles(module)) >= peer
    row(
        "tosa-py, 8 bits, min-max",
        with_tosa_py(network, folder / "net.mlirbc", ranges="min-max")[0],
    )
    if name == "minilm":
        results, module = with_tosa_py(network, folder / "net.mlirbc", activation_bits=16)
        passed &= row("tosa-py, 16 bits", results, compiles(module)) >= 0.99
    return passed


def main() -> int:
    networks = {"resnet18": resnet18, "minilm": minilm}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=list(networks), help="default: both")
    only = parser.parse_args().only
    logging.disable(logging.WARNING)
    write_rows([["network", "quantizer", "mean_cosine", "least_cosine", "snr_db", "whole_on_u85"]])
    passed = True
    for name in [only] if only else networks:
        with tempfile.TemporaryDirectory() as folder:
            passed &= measure(name, networks[name](), Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
