# ruff: noqa: F821 (lit provides config)
import os

import lit.formats

config.name = "example-plugin"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.environment = dict(os.environ)
config.substitutions.append((r"\bFileCheck\b", "filecheck"))  # omit this for LLVM's own
