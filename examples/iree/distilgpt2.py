"""distilgpt2 on IREE: a prefill and a decode module that map one weights file.

Needs the `export` and `iree` extras, and downloads the model:

    python examples/iree/distilgpt2.py out --prompt "The meaning of life is"
"""

import argparse
import io
import statistics
import time
from pathlib import Path

import iree.compiler.tools
import iree.runtime
import numpy as np
import torch
import transformers
from torch_mlir import fx

import tosa_py

MODEL = "distilbert/distilgpt2"
#: Added to the score of a position that a token may not see.
HIDDEN = -1e9


class Step(torch.nn.Module):
    """GPT-2 with static shapes. The caller keeps the cache of keys and values."""

    def __init__(self, model):
        super().__init__()
        self.body, self.head, self.heads = model.transformer, model.lm_head, model.config.n_head

    def forward(self, tokens, positions, mask, cache):
        """The logits of the last token, and the cache's new entries."""
        x, entries = self.body.wte(tokens) + self.body.wpe(positions), []
        for layer, block in enumerate(self.body.h):
            parts = block.attn.c_attn(block.ln_1(x)).reshape(len(tokens), 3, self.heads, -1)
            parts = parts.permute(1, 2, 0, 3)
            entries.append(parts[1:])
            known = torch.cat([cache[layer], parts[1:]], 2)
            scores = parts[0] @ known[0].transpose(1, 2) * parts.shape[-1] ** -0.5 + mask
            x = x + block.attn.c_proj((scores.softmax(-1) @ known[1]).transpose(0, 1).flatten(1))
            x = x + block.mlp(block.ln_2(x))
        return self.head(self.body.ln_f(x[-1:])), torch.stack(entries)


def step_inputs(tokens, start, cache):
    """Tokens from position `start` on see the cache up to there, and each other causally."""
    count, slots = len(tokens), cache.shape[3]
    sees = np.hstack([np.tile(np.arange(slots) < start, (count, 1)), np.tri(count, dtype=bool)])
    mask = np.where(sees, 0, HIDDEN).astype(np.float32)
    return np.array(tokens, np.int32), np.arange(start, start + count, dtype=np.int32), mask, cache


def build(step, inputs, weights):
    """Export, prepare, move the weights into the file, and compile."""
    module = fx.export_and_import(step, *map(torch.from_numpy, inputs), output_type="tosa")
    sharing = tosa_py.WeightsAsInputs(file=str(weights), iree_parameters=True)
    tosa_py.run(module, [tosa_py.Prepare(target="iree-cpu"), sharing])
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    return iree.compiler.tools.compile_str(
        bytecode.getvalue(),
        input_type="tosa",
        target_backends=["llvm-cpu"],
        # The output layer then reads the embedding as it is stored, with no transposed copy.
        extra_args=[
            "--iree-llvmcpu-target-cpu=host",
            "--iree-opt-aggressively-propagate-transposes",
        ],
    )


def load(program, weights):
    config, index = iree.runtime.Config("local-sync"), iree.runtime.ParameterIndex()
    index.load(str(weights))
    instance = config.vm_instance
    modules = iree.runtime.load_vm_modules(
        iree.runtime.create_io_parameters_module(instance, index.create_provider(scope="model")),
        iree.runtime.create_hal_module(instance, config.device),
        iree.runtime.VmModule.copy_buffer(instance, program),
        config=config,
    )
    return modules[-1].main


def generate(prefill, decode, prompt, cache, count):
    """Greedily. Returns the new tokens, and the seconds of each decode step."""
    tokens, start, seconds = list(prompt), 0, []
    for function in [prefill, *[decode] * (count - 1)]:
        began = time.perf_counter()
        logits, entries = (
            x.to_host() for x in function(*step_inputs(tokens[start:], start, cache))
        )
        seconds.append(time.perf_counter() - began)
        cache[:, :, :, start : len(tokens)] = entries
        start = len(tokens)
        tokens.append(int(logits.argmax()))
    return tokens[len(prompt) :], seconds[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="for the weights file and the two programs")
    parser.add_argument("--prompt", default="The quickest way to learn a language is")
    parser.add_argument("--tokens", type=int, default=20, help="to generate (default: 20)")
    options = parser.parse_args()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL).eval().requires_grad_(False)
    prompt, config = tokenizer.encode(options.prompt), model.config
    slots = len(prompt) + options.tokens
    if not prompt or options.tokens < 2 or slots > config.n_positions:
        parser.error(f"give a prompt and 2 or more tokens, at most {config.n_positions} in all")
    shape = (config.n_layer, 2, config.n_head, slots, config.n_embd // config.n_head)
    cache = np.zeros(shape, np.float32)

    options.folder.mkdir(parents=True, exist_ok=True)
    weights, programs = options.folder / "weights.safetensors", []
    for name, tokens in (("prefill", prompt), ("decode", prompt[:1])):
        programs.append(build(Step(model), step_inputs(tokens, 0, cache), weights))
        (options.folder / f"{name}.vmfb").write_bytes(programs[-1])
    functions = [load(each, weights) for each in programs]
    tokens, seconds = generate(*functions, prompt, cache, options.tokens)

    expected = list(prompt)
    for _ in range(options.tokens):
        expected.append(int(model(torch.tensor([expected])).logits[0, -1].argmax()))
    print(repr(tokenizer.decode(prompt + tokens)))
    print(f"weights file: {weights.stat().st_size / 1e6:.1f} MB")
    print(f"decode step: {1000 * statistics.median(seconds):.1f} ms")
    if prompt + tokens != expected:
        raise SystemExit(f"PyTorch generates {tokenizer.decode(expected)!r}")
    print(f"all {len(tokens)} tokens are the same as PyTorch's")


if __name__ == "__main__":
    main()
