"""The discrete Fourier transform as a product with a matrix, which any device can run."""

from __future__ import annotations

import numpy as np

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.source import ModelError

# The matrix grows with the square of the length. For a real signal of this length it has 64 MiB.
_LONGEST = 4096


def _fourier(edit: Editor, node: Node) -> str:
    options, shape, result = attributes(node), *map(edit.shape, (node.input[0], node.output[0]))
    axis = options.get("axis", 1 if edit.opset < 20 else -2)
    axis = (edit.constant(node.input[2]).item() if input_of(node, 2) else axis) % len(shape)
    is_inverse = bool(options.get("inverse"))
    is_to_real = is_inverse and bool(options.get("onesided"))
    length = result[axis] if is_to_real else shape[axis]
    length = edit.constant(node.input[1]).item() if input_of(node, 1) else length
    if length > _LONGEST:
        raise ModelError(
            f"a DFT of {length} points is not supported, since it has over {_LONGEST}; compute it "
            "outside the model",
            node.name,
        )
    # Row i is the transform of the input that is 1 in its number i, and 0 in all others.
    read = min(shape[axis], length)
    units = np.kron(np.eye(read), np.array([[1], [1j]])[: shape[-1]])
    transform = np.fft.irfft if is_to_real else np.fft.ifft if is_inverse else np.fft.fft
    spectra = transform(units, length)[:, : result[axis]]
    matrix = np.stack([spectra.real, spectra.imag], -1)[..., : result[-1]].reshape(len(units), -1)
    x = edit.widened(node.input[0])
    order = [*range(axis), *range(axis + 1, len(shape) - 1), axis, len(shape) - 1]
    rows = edit.reshape(
        edit.op("Transpose", edit.slice(x, axis, 0, read), perm=order), [-1, len(units)]
    )
    y = edit.reshape(edit.op("MatMul", rows, edit.like(x, matrix)), [result[at] for at in order])
    y = edit.op("Transpose", y, perm=np.argsort(order).tolist())
    return edit.cast(y, edit.element(node.input[0]))


RULES: dict[str, Rule] = {"DFT": _fourier}
