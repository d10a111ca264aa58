"""Compare a trained ResNet-18 before and after --tosa-qdq-to-integer.

    python benchmarks/trained_resnet.py

It needs the `export` and `check` extras, and downloads timm's resnet18.a1_in1k (47 MB). The status
is 1 if an image's cosine is below 0.999, or if its top class changes although the QDQ model scores
the two classes more than 8 steps apart.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
import timm
import torch
from PIL import Image

import tosa_py
from tosa_py.ir import signature
from tosa_py.ir.graph import functions
from tosa_py.tools.check.boundary import call

# These are inside scikit-image's wheel.
PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "chelsea", "clock", "coffee", "coins", "grass"),
    *("hubble_deep_field", "immunohistochemistry", "retina", "rocket"),
)
LEAST_COSINE = 0.999
TIE_STEPS = 8


def export_resnet(path: Path) -> list[torch.Tensor]:
    """Returns the photographs as inputs, on which the network is also calibrated."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    photographs = (Image.fromarray(getattr(skimage.data, name)()) for name in PHOTOGRAPHS)
    images = [transform(each.convert("RGB"))[None] for each in photographs]
    module = tosa_py.from_torch(network, images[0])
    tosa_py.run(module, [tosa_py.Simplify(fast_math=True), tosa_py.Quantize(images)])
    tosa_py.write_module(module, path)
    return images


def compare(path: Path, images: list[torch.Tensor]) -> bool:
    modules = [tosa_py.read_module(path) for _ in range(2)]
    tosa_py.run(modules[1], "tosa-prepare{target=ethos-u85 integer-io permute-signature strict}")
    mains = [functions(module.operation)[0] for module in modules]
    step = signature.signature_attributes(mains[1], "res_attrs")[0][signature.SCALE].value
    print("| Image | Cosine | Largest difference (steps) | Top class, QDQ | Top class, integer |")
    print("|---|---|---|---|---|")
    passed = True
    for name, image in zip(PHOTOGRAPHS, images, strict=True):
        before, after = (
            call(module.operation, main, [image.numpy()], None)[0].ravel().astype(np.float64)
            for module, main in zip(modules, mains, strict=True)
        )
        cosine = before @ after / np.linalg.norm(before) / np.linalg.norm(after)
        lead = round((before.max() - before[after.argmax()]) / step)
        tie = "" if before.argmax() == after.argmax() else f" ({lead} steps behind)"
        steps = round(np.abs(before - after).max() / step)
        print(f"| {name} | {cosine:.5f} | {steps} | {before.argmax()} | {after.argmax()}{tie} |")
        passed &= bool(cosine >= LEAST_COSINE and lead <= TIE_STEPS)
    return passed


def main() -> int:
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "resnet18.mlirbc")
        passed = compare(path, export_resnet(path))
    print("passed" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
