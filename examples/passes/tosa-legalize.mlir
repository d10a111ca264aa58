// FLAGS: --tosa-legalize="target=tosa-1.0"
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %offset = arith.constant dense<[0.5, 0.25]> : tensor<2xf64>
  %wide = tosa.cast %x : (tensor<2xf32>) -> tensor<2xf64>
  %sum = tosa.add %wide, %offset : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  %y = tosa.cast %sum : (tensor<2xf64>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
