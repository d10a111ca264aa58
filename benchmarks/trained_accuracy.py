"""Quantize trained networks with tosa-py and with ONNX Runtime, and compare each with float.

    python benchmarks/trained_accuracy.py [--only resnet18 | minilm | whisper]

It needs the `export`, `benchmark` and `vela` extras and the program espeak-ng. It downloads timm's
resnet18.a1_in1k, sentence-transformers' all-MiniLM-L6-v2 and OpenAI's whisper-tiny, of which it
takes the encoder. No input that is measured comes from a photograph or a sentence that calibration
saw. The seconds and the peak memory are those of `tosa-py-opt --tosa-prepare`.

The status is 1 if tosa-py at 8 bits is further from float than ONNX Runtime, if the cosine is below
0.99 for MiniLM at 16 bits or below 0.95 for Whisper, or if Vela refuses a network.
"""

import argparse
import io
import itertools
import logging
import subprocess
import sys
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

import tosa_py
from integer_modules import Sample, decibels, prepare, run_in_order, runner
from measuring import Usage
from onnx_runtime_flow import onnx_runner, quantize_statically
from tables import write_rows
from tosa_py.io.arm_tools import serialize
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
MIN_MAX = ("8 bits, min-max", "ranges=min-max", 0)
VOICES = ("en-us", "en-gb+f2", "en-gb-scotland", "en-us+f4")


class Network(NamedTuple):
    model: torch.nn.Module
    calibration: list[Sample]
    unseen: list[Sample]
    #: Further runs of tosa-py: a label, the options, and the mean cosine that they must reach.
    variants: tuple[tuple[str, str, float], ...] = (MIN_MAX,)
    #: What the default options must reach.
    least_cosine: float = 0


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


def texts_of(half: slice) -> list[str]:
    return [" ".join(each) for each in itertools.product(SUBJECTS[half], PREDICATES[half])]


def minilm() -> Network:
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = AutoTokenizer.from_pretrained(name)

    def sentences(half: slice) -> list[Sample]:
        texts = texts_of(half)
        found = tokenizer(texts, padding="max_length", max_length=TOKENS, return_tensors="np")
        return list(zip(found["input_ids"][:, None], found["attention_mask"][:, None], strict=True))

    model = _Embedder(AutoModel.from_pretrained(name)).eval()
    variants = MIN_MAX, ("16 bits", "activation-bits=16", 0.99)
    return Network(model, sentences(slice(4)), sentences(slice(4, 8)), variants)


class _Encoder(torch.nn.Module):
    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, spectrogram: torch.Tensor) -> torch.Tensor:
        return self.encoder(spectrogram)[0]


def spoken(text: str, voice: str, rate: int) -> np.ndarray:
    from scipy.signal import resample_poly

    command = ["espeak-ng", "--stdout", "-v", voice, text]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
        audio = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15
        return resample_poly(audio, rate, file.getframerate())


def whisper() -> Network:
    from transformers import WhisperFeatureExtractor, WhisperModel

    name = "openai/whisper-tiny"
    extractor = WhisperFeatureExtractor.from_pretrained(name)
    rate = extractor.sampling_rate

    def clips(half: slice, count: int) -> Iterator[Sample]:
        """From one to six sentences each. The extractor pads them to 30 seconds."""
        random = np.random.default_rng(0)
        for voice in itertools.islice(itertools.cycle(VOICES), count):
            text = " ".join(random.choice(texts_of(half), random.integers(1, 7), replace=False))
            audio = spoken(text, voice, rate) * random.uniform(0.2, 1)
            audio += random.normal(0, 0.002, len(audio))
            yield (extractor(audio, sampling_rate=rate, return_tensors="np").input_features,)

    model = _Encoder(WhisperModel.from_pretrained(name).encoder).eval()
    return Network(model, list(clips(slice(4), 8)), list(clips(slice(4, 8), 4)), (), 0.95)


def with_onnx_runtime(network: Network, folder: Path) -> np.ndarray:
    # It would quantize a mask along with the scores, and lose those. So it gets no padding.
    calibration, unseen = (
        [(x[mask[0] > 0][None] if mask else x,) for x, *mask in samples]
        for samples in (network.calibration, network.unseen)
    )
    example, axes = (torch.from_numpy(calibration[0][0]),), {"x": {1: "length"}}
    dynamic = axes if len(network.unseen[0]) > 1 else None
    exported, quantized = folder / "net.onnx", folder / "quantized.onnx"
    torch.onnx.export(
        network.model, example, exported, input_names=["x"], dynamic_axes=dynamic, dynamo=False
    )
    quantize_statically(exported, calibration, quantized)
    return run_in_order(onnx_runner(quantized), unseen, {})[0]


def closeness(expected: np.ndarray, results: np.ndarray) -> tuple[float, float, float]:
    """The mean and the least cosine, and the signal-to-noise ratio."""
    actual = np.reshape(results, expected.shape)
    norms = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
    cosines = (expected * actual).sum(1) / norms
    return float(cosines.mean()), float(cosines.min()), decibels(expected, actual)


def compiles(module: Any) -> bool:
    try:
        return cycles(serialize(module.operation), "ethos-u85-256") > 0
    except tosa_py.TosaPyError:
        return False


def measure(name: str, network: Network, folder: Path) -> bool:
    with torch.no_grad():
        outputs = [network.model(*map(torch.from_numpy, each)) for each in network.unseen]
    expected = torch.cat(outputs).flatten(1).numpy().astype(np.float64)
    example = tuple(map(torch.from_numpy, network.calibration[0]))
    export, calibration = folder / "net.mlirbc", folder / "calibration.npz"
    tosa_py.write_module(tosa_py.from_torch(network.model, example), export)
    columns = zip(*network.calibration, strict=True)
    np.savez(calibration, **{f"input{index}": each for index, each in enumerate(columns)})

    def row(tool: str, results: np.ndarray, *others: str) -> float:
        mean, least, ratio = closeness(expected, results)
        write_rows([[name, tool, f"{mean:.4f}", f"{least:.4f}", f"{ratio:.1f}", *others]])
        return mean

    def reaches(label: str, options: str, cosine: float) -> bool:
        module, usage = prepare(export, calibration, "ethos-u85", f"strict=true {options}")
        (results,), is_whole = run_in_order(runner(module), network.unseen, {}), compiles(module)
        cells = "yes" if is_whole else "no", *(f"{each:.0f}" for each in usage)
        return row(f"tosa-py, {label}", results, *cells) >= cosine and is_whole

    peer = row("ONNX Runtime, 8 bits", with_onnx_runtime(network, folder), "", "", "", "")
    variants = ("8 bits", "", max(peer, network.least_cosine)), *network.variants
    return all([reaches(*each) for each in variants])  # noqa: C419


def main() -> int:
    networks = {"resnet18": resnet18, "minilm": minilm, "whisper": whisper}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=list(networks), help="default: all")
    only = parser.parse_args().only
    logging.disable(logging.WARNING)
    figures = "mean_cosine", "least_cosine", "snr_db", "whole_on_u85", *Usage._fields
    write_rows([["network", "quantizer", *figures]])
    passed = True
    for name in [only] if only else networks:
        with tempfile.TemporaryDirectory() as folder:
            passed &= measure(name, networks[name](), Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
