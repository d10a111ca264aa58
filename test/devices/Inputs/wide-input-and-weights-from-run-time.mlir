func.func @main(%arg0: tensor<1x1x2x4xi16>, %arg1: tensor<2x1x1x4xi8>) -> tensor<1x1x2x2xi48> {
  %0 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<[70, 27]> : tensor<2xi48>}> : () -> tensor<2xi48>
  %3 = tosa.conv2d %arg0, %arg1, %2, %0, %1 {acc_type = i48, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x4xi16>, tensor<2x1x1x4xi8>, tensor<2xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x2x2xi48>
  return %3 : tensor<1x1x2x2xi48>
}
