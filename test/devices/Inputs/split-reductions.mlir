func.func @main(%arg0: tensor<1x4x8xi8>) -> tensor<1x4x1xi8> {
  %0 = tosa.const_shape  {values = dense<[0, 0, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.const_shape  {values = dense<[1, 4, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<1x4x8xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x4x4xi8>
  %3 = tosa.reduce_max %2 {axis = 2 : i32} : (tensor<1x4x4xi8>) -> tensor<1x4x1xi8>
  return %3 : tensor<1x4x1xi8>
}
