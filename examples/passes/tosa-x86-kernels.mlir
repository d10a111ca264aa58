// FLAGS: --tosa-x86-kernels="target=x86-avx2"
func.func @main(%x: tensor<64xi32>, %y: tensor<64xi32>) -> tensor<64xi32> {
  %sum = tosa.add %x, %y : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi32>
  %size = tosa.abs %sum : (tensor<64xi32>) -> tensor<64xi32>
  return %size : tensor<64xi32>
}
