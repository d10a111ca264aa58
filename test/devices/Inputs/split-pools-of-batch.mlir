func.func @main(%arg0: tensor<2x5x4x3xi8>) -> tensor<2x4x3x2xi8> {
  %0 = tosa.const_shape  {values = dense<[0, 2, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<[2, 3, 3, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<2x5x4x3xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<2x3x3x2xi8>
  %3 = tosa.max_pool2d %2 {kernel = array<i64: 2, 1>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 1, 1>} : (tensor<2x3x3x2xi8>) -> tensor<2x4x3x2xi8>
  return %3 : tensor<2x4x3x2xi8>
}
