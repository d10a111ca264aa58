"""Fuzz one parser with atheris. Other flags, such as -max_total_time=60, go to libFuzzer."""

import argparse
import sys
from pathlib import Path

import atheris


def main():
    # This is left open, since tosa-py imports much of itself on first use.
    atheris.instrument_imports(include=["tosa_py"]).__enter__()
    from fuzz.parsers import TARGETS

    parser = argparse.ArgumentParser(prog="python -m fuzz.guided", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--output", type=Path, default=Path("build/fuzz"), help="for the corpus")
    options, flags = parser.parse_known_args()
    target, folder = TARGETS[options.target], options.output / options.target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(target.corpus()):
        (folder / "corpus" / f"sample{index}").write_bytes(sample)
        target(sample)
    words = ("".join(f"\\x{byte:02x}" for byte in word[:60]) for word in target.dictionary())
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))
    defaults = [f"-dict={folder / 'words'}", f"-artifact_prefix={folder}/", "-timeout=30"]
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *defaults, *flags], target.__call__)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
