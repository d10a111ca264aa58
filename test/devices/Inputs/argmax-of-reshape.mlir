func.func @main(%arg0: tensor<1x6x4x1xi8>) -> tensor<5xi32> {
  %0 = tosa.max_pool2d %arg0 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x6x4x1xi8>) -> tensor<1x5x3x1xi8>
  %1 = tosa.const_shape  {values = dense<[5, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %2 = tosa.reshape %0, %1 : (tensor<1x5x3x1xi8>, !tosa.shape<2>) -> tensor<5x3xi8>
  %3 = tosa.argmax %2 {axis = 1 : i32} : (tensor<5x3xi8>) -> tensor<5xi32>
  return %3 : tensor<5xi32>
}
