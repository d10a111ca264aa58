func.func @main(%arg0: tensor<3x2x9x2xi8>, %arg1: tensor<2x1x4x1xi32>) -> tensor<2x1x8x1xi32> {
  %0 = tosa.const_shape  {values = dense<[1, 1, 2, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.const_shape  {values = dense<[2, 1, 7, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %2 = tosa.slice %arg0, %0, %1 : (tensor<3x2x9x2xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<2x1x7x2xi8>
  %3 = "tosa.const"() <{values = dense<[[[[5, 2], [0, -3]]]]> : tensor<1x1x2x2xi8>}> : () -> tensor<1x1x2x2xi8>
  %4 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %6 = "tosa.const"() <{values = dense<-38> : tensor<1xi32>}> : () -> tensor<1xi32>
  %7 = tosa.conv2d %2, %3, %6, %4, %5 {acc_type = i32, dilation = array<i64: 1, 3>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<2x1x7x2xi8>, tensor<1x1x2x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x1x4x1xi32>
  %8 = tosa.concat %arg1, %7 {axis = 2 : i32} : (tensor<2x1x4x1xi32>, tensor<2x1x4x1xi32>) -> tensor<2x1x8x1xi32>
  return %8 : tensor<2x1x8x1xi32>
}
