func.func @main(%arg0: tensor<32769xi32>) -> tensor<32769xi32> {
  return %arg0 : tensor<32769xi32>
}
