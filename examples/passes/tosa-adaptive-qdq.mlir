// FLAGS: --tosa-adaptive-qdq="target=ethos-u85"
!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i16:f32, 0.000244140625>>
func.func @main(%x: !f) -> !f {
  %q = quant.qcast %x : !f to !q
  %dq = quant.dcast %q : !q to !f
  %y = tosa.tanh %dq : (!f) -> !f
  return %y : !f
}
