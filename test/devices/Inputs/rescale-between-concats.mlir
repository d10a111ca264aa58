func.func @main(%arg0: tensor<2x4xi8>, %arg1: tensor<2x4xi8>, %arg2: tensor<4x4xi8>) -> tensor<4x8xi8> {
  %0 = tosa.concat %arg0, %arg1 {axis = 0 : i32} : (tensor<2x4xi8>, tensor<2x4xi8>) -> tensor<4x4xi8>
  %1 = "tosa.const"() <{values = dense<1987092631> : tensor<1xi32>}> : () -> tensor<1xi32>
  %2 = "tosa.const"() <{values = dense<32> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<-3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = tosa.rescale %0, %1, %2, %3, %4 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<4x4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4x4xi8>
  %6 = tosa.concat %arg2, %5 {axis = 1 : i32} : (tensor<4x4xi8>, tensor<4x4xi8>) -> tensor<4x8xi8>
  return %6 : tensor<4x8xi8>
}
