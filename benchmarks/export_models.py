"""Export networks from torchvision, timm and transformers to TOSA, for the benchmarks.

    python benchmarks/export_models.py FOLDER [NAME ...]

It needs the `export` extra, and writes FOLDER/NAME.mlirbc for each name, or for all. NAME.io.npz
holds an input and PyTorch's result. Nothing is downloaded: the weights are seeded, not trained. A
name that ends in `_qdq` is the same network after `--tosa-quantize`. The status is 1 if an
export fails.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import timm
import torch
import torchvision
from torch import nn

import tosa_py
from npu_networks import settle_batch_norms

QDQ = "_qdq"
CALIBRATION_SAMPLES = 2


class Network(NamedTuple):
    build: Callable[[], nn.Module]
    input_shape: tuple[int, ...] = (1, 3, 224, 224)


class OneTensor(nn.Module):
    """A network that takes keywords and returns a mapping, as a function of one tensor."""

    def __init__(self, network: nn.Module, argument: str, result: str) -> None:
        super().__init__()
        self.network, self.argument, self.result = network, argument, result

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return self.network(**{self.argument: tensor})[self.result]


def lraspp() -> nn.Module:
    network = torchvision.models.get_model(
        "lraspp_mobilenet_v3_large", weights_backbone=None, num_classes=2
    )
    return OneTensor(network, "input", "out")


def whisper_encoder() -> nn.Module:
    """The encoder of Whisper tiny, which the configuration's defaults describe."""
    from transformers import WhisperConfig
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    network = WhisperEncoder(WhisperConfig(attn_implementation="eager"))
    return OneTensor(network, "input_features", "last_hidden_state")


def llama_decoder() -> nn.Module:
    from transformers import LlamaConfig, LlamaModel

    config = LlamaConfig(
        vocab_size=32,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=4,
        num_attention_heads=4,
        use_cache=False,
        attn_implementation="eager",
    )
    return OneTensor(LlamaModel(config), "inputs_embeds", "last_hidden_state")


TORCHVISION = (
    "convnext_tiny",
    "efficientnet_b0",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "resnet18",
    "resnet152",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
)
NETWORKS = {
    **{name: Network(partial(torchvision.models.get_model, name)) for name in TORCHVISION},
    "lraspp_mobilenet_v3_large": Network(lraspp),
    "deit_tiny": Network(partial(timm.create_model, "deit_tiny_patch16_224")),
    "mobilevit_xxs": Network(partial(timm.create_model, "mobilevit_xxs"), (1, 3, 256, 256)),
    "pvt_v2_b0": Network(partial(timm.create_model, "pvt_v2_b0")),
    "llama_decoder": Network(llama_decoder, (1, 32, 256)),
    "whisper_encoder": Network(whisper_encoder, (1, 80, 3000)),
}
QUANTIZED = ("mobilenet_v2", "resnet18", "squeezenet1_1")
NAMES = sorted([*NETWORKS, *(name + QDQ for name in QUANTIZED)])


def export(name: str, path: Path) -> None:
    build, input_shape = NETWORKS[name.removesuffix(QDQ)]
    torch.manual_seed(0)
    network = build().eval()
    samples = torch.randn(CALIBRATION_SAMPLES, *input_shape)
    settle_batch_norms(network, samples.flatten(0, 1))
    module = tosa_py.from_torch(network, samples[0])
    if name.endswith(QDQ):
        tosa_py.run(module, [tosa_py.Simplify(fast_math=True), tosa_py.Quantize(samples)])
    tosa_py.write_module(module, path)
    unseen = torch.randn(input_shape)
    with torch.no_grad():
        np.savez(path.with_suffix(".io.npz"), input0=unseen, output0=network(unseen))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=f"any of {', '.join(NAMES)}")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"no network named {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    status = 0
    for name in options.names or NAMES:
        path = options.folder / f"{name}.mlirbc"
        try:
            options.folder.mkdir(parents=True, exist_ok=True)
            export(name, path)
        except (tosa_py.TosaPyError, OSError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 1
        else:
            print(f"{path}: {path.stat().st_size / 1e6:.1f} MB", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
