func.func @main(%arg0: tensor<64xi32>) -> tensor<64xi32> {
  %0 = "tosa.const"() <{values = dense<1234567890> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<33> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.mul %arg0, %0, %1 : (tensor<64xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<64xi32>
  return %2 : tensor<64xi32>
}
