"""Make a float network a QDQ one, from calibration samples. `quantize.py` is the pass."""
