"""TensorFlow Lite models as TOSA."""
