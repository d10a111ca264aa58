"""The built-in passes, one folder a family. `tosa_py.pipeline.registry` names them."""
