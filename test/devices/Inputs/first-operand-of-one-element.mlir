func.func @main(%arg0: tensor<1x1x4x2x3xi32>) -> tensor<1x1x4x2x3xi32> {
  %0 = "tosa.const"() <{values = dense<5> : tensor<1x1x1x1x1xi32>}> : () -> tensor<1x1x1x1x1xi32>
  %1 = tosa.sub %0, %arg0 : (tensor<1x1x1x1x1xi32>, tensor<1x1x4x2x3xi32>) -> tensor<1x1x4x2x3xi32>
  return %1 : tensor<1x1x4x2x3xi32>
}
