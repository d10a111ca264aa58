// FLAGS: --tosa-minimize-transposes
func.func @main(%x: tensor<4x8x16xf32>) -> tensor<16x8x1xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<4x8x16xf32>) -> tensor<16x4x8xf32>
  %1 = tosa.exp %0 : (tensor<16x4x8xf32>) -> tensor<16x4x8xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<16x4x8xf32>) -> tensor<16x8x4xf32>
  %3 = tosa.reduce_sum %2 {axis = 2 : i32} : (tensor<16x8x4xf32>) -> tensor<16x8x1xf32>
  return %3 : tensor<16x8x1xf32>
}
