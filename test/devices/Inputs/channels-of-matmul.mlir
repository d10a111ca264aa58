func.func @main(%arg0: tensor<1x2x4xi8>, %arg1: tensor<1x4x3xi8>) -> tensor<1x2x3xi8> {
  %0 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<2> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.matmul %arg0, %arg1, %0, %1 : (tensor<1x2x4xi8>, tensor<1x4x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3xi32>
  %3 = "tosa.const"() <{values = dense<[1987092631, 1757674227, 1622570440]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %4 = "tosa.const"() <{values = dense<39> : tensor<3xi8>}> : () -> tensor<3xi8>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %6 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %7 = tosa.rescale %2, %3, %4, %5, %6 {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<1x2x3xi32>, tensor<3xi32>, tensor<3xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x2x3xi8>
  return %7 : tensor<1x2x3xi8>
}
