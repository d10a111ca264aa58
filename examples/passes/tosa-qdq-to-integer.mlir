// FLAGS: --tosa-qdq-to-integer="integer-io"
!in = !quant.uniform<i8:f32, 0.0625:-3>
!out = !quant.uniform<i8:f32, 0.0078125>
func.func @main(%arg: tensor<8xf32>) -> tensor<8xf32> {
  %0 = quant.qcast %arg : tensor<8xf32> to tensor<8x!in>
  %1 = quant.dcast %0 : tensor<8x!in> to tensor<8xf32>
  %2 = tosa.clamp %1 {min_val = 0.0 : f32, max_val = 0.5 : f32} : (tensor<8xf32>) -> tensor<8xf32>
  %3 = quant.qcast %2 : tensor<8xf32> to tensor<8x!out>
  %4 = quant.dcast %3 : tensor<8x!out> to tensor<8xf32>
  return %4 : tensor<8xf32>
}
