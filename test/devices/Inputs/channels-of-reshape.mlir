func.func @main(%arg0: tensor<1x2x2x4xi8>) -> tensor<1x2x1x8xi8> {
  %0 = "tosa.const"() <{values = dense<[[[[5, 2, 0, -3]]], [[[-3, -7, -6, -7]]], [[[-5, 5, 2, 6]]], [[[0, 2, 7, 3]]]]> : tensor<4x1x1x4xi8>}> : () -> tensor<4x1x1x4xi8>
  %1 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<[26, 9, 12, 87]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %4 = tosa.conv2d %arg0, %0, %3, %1, %2 {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x4xi8>, tensor<4x1x1x4xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x4xi32>
  %5 = tosa.const_shape  {values = dense<[1, 2, 1, 8]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %6 = tosa.reshape %4, %5 : (tensor<1x2x2x4xi32>, !tosa.shape<4>) -> tensor<1x2x1x8xi32>
  %7 = "tosa.const"() <{values = dense<[1717986918, 1751541350, 1785095782, 1818650214, 1852204646, 1885759078, 1919313510, 1952867942]> : tensor<8xi32>}> : () -> tensor<8xi32>
  %8 = "tosa.const"() <{values = dense<35> : tensor<8xi8>}> : () -> tensor<8xi8>
  %9 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %10 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %11 = tosa.rescale %6, %7, %8, %9, %10 {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<1x2x1x8xi32>, tensor<8xi32>, tensor<8xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x2x1x8xi8>
  return %11 : tensor<1x2x1x8xi8>
}
