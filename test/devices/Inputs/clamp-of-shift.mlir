func.func @main(%arg0: tensor<2x8xi8>) -> tensor<2x8xi8> {
  %0 = "tosa.const"() <{values = dense<1> : tensor<1x1xi8>}> : () -> tensor<1x1xi8>
  %1 = tosa.logical_right_shift %arg0, %0 : (tensor<2x8xi8>, tensor<1x1xi8>) -> tensor<2x8xi8>
  %2 = tosa.clamp %1 {max_val = 20 : i8, min_val = -10 : i8} : (tensor<2x8xi8>) -> tensor<2x8xi8>
  return %2 : tensor<2x8xi8>
}
