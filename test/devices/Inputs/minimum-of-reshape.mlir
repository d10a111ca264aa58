func.func @main(%arg0: tensor<1x4x3xi8>) -> tensor<1x4xi8> {
  %0 = tosa.reduce_min %arg0 {axis = 2 : i32} : (tensor<1x4x3xi8>) -> tensor<1x4x1xi8>
  %1 = tosa.const_shape  {values = dense<[1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.reshape %0, %1 : (tensor<1x4x1xi8>, !tosa.shape<2>) -> tensor<1x4xi8>
  return %2 : tensor<1x4xi8>
}
