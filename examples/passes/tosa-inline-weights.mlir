// FLAGS: --tosa-weights-as-inputs="file=weights.safetensors min-bytes=16" --tosa-inline-weights="file=weights.safetensors"
!f = tensor<4xf32>
func.func @main(%x: !f, %bias: !f {tosa_py.weight = "c95fa0225ffb2303a75112ffdcf128f9"}) -> !f {
  %y = tosa.add %x, %bias : (!f, !f) -> !f
  return %y : !f
}

// The first flag puts this constant into the file, under the key that @main names.
func.func @stored() -> !f {
  %bias = "tosa.const"() <{values = dense<[1.0, 2.0, 3.0, 4.0]> : !f}> : () -> !f
  return %bias : !f
}
