func.func @main(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = tosa.abs %0 : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %2 : tensor<2x2x2xf32>
}
