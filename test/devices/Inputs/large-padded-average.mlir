func.func @main(%arg0: tensor<4x1x9x4xi8>) -> tensor<4x1x3x4xi8> {
  %0 = "tosa.const"() <{values = dense<4> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<-9> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = tosa.avg_pool2d %arg0, %0, %1 {acc_type = i32, kernel = array<i64: 1, 9>, pad = array<i64: 0, 0, 1, 1>, stride = array<i64: 1, 1>} : (tensor<4x1x9x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4x1x3x4xi8>
  return %2 : tensor<4x1x3x4xi8>
}
