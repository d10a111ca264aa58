func.func @main(%arg0: tensor<3x4x6xi32>, %arg1: tensor<3x24xi8>, %arg2: tensor<3x24xi8>) -> (tensor<3x24xi32>, tensor<3x24xi32>) {
  %0 = "tosa.const"() <{values = dense<1987092631> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "tosa.const"() <{values = dense<32> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %3 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %4 = tosa.rescale %arg0, %0, %1, %2, %3 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<3x4x6xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<3x4x6xi8>
  %5 = tosa.const_shape  {values = dense<[3, 24]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.reshape %4, %5 : (tensor<3x4x6xi8>, !tosa.shape<2>) -> tensor<3x24xi8>
  %7 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %8 = tosa.mul %6, %arg1, %7 : (tensor<3x24xi8>, tensor<3x24xi8>, tensor<1xi8>) -> tensor<3x24xi32>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %10 = tosa.mul %6, %arg2, %9 : (tensor<3x24xi8>, tensor<3x24xi8>, tensor<1xi8>) -> tensor<3x24xi32>
  return %8, %10 : tensor<3x24xi32>, tensor<3x24xi32>
}
