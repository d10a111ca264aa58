// FLAGS: --tosa-weights-as-inputs="file=weights.safetensors min-bytes=16"
!f = tensor<4xf32>
func.func @main(%x: !f) -> !f {
  %bias = "tosa.const"() <{values = dense<[1.0, 2.0, 3.0, 4.0]> : !f}> : () -> !f
  %y = tosa.add %x, %bias : (!f, !f) -> !f
  return %y : !f
}
