// FLAGS: --tosa-prepare="target=ethos-u85 integer-io permute-signature"
!in = !quant.uniform<i8:f32, 0.0625:-3>
!out = !quant.uniform<i8:f32, 0.0078125>
func.func @main(%arg: tensor<1x3x4x4xf32>) -> tensor<1x3x2x2xf32> {
  %0 = quant.qcast %arg : tensor<1x3x4x4xf32> to tensor<1x3x4x4x!in>
  %1 = quant.dcast %0 : tensor<1x3x4x4x!in> to tensor<1x3x4x4xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x4x4xf32>) -> tensor<1x4x4x3xf32>
  %3 = tosa.max_pool2d %2 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<1x4x4x3xf32>) -> tensor<1x2x2x3xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x2x2x3xf32>) -> tensor<1x3x2x2xf32>
  %5 = quant.qcast %4 : tensor<1x3x2x2xf32> to tensor<1x3x2x2x!out>
  %6 = quant.dcast %5 : tensor<1x3x2x2x!out> to tensor<1x3x2x2xf32>
  return %6 : tensor<1x3x2x2xf32>
}
