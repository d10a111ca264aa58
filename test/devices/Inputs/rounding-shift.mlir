func.func @main(%arg0: tensor<8xi32>) -> tensor<8xi32> {
  %0 = "tosa.const"() <{values = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = tosa.arithmetic_right_shift %arg0, %0 {round = false} : (tensor<8xi32>, tensor<1xi32>) -> tensor<8xi32>
  return %1 : tensor<8xi32>
}
