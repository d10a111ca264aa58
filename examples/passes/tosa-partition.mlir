// FLAGS: --tosa-partition="target=ethos-u55"
func.func @main(%ids: tensor<1x2xi32>) -> tensor<1x2x2xi8> {
  %table = "tosa.const"() <{values = dense<[[[-5, 9], [3, 4], [70, -1]]]> : tensor<1x3x2xi8>}> : () -> tensor<1x3x2xi8>
  %0 = tosa.gather %table, %ids : (tensor<1x3x2xi8>, tensor<1x2xi32>) -> tensor<1x2x2xi8>
  %1 = tosa.clamp %0 {min_val = 0 : i8, max_val = 60 : i8} : (tensor<1x2x2xi8>) -> tensor<1x2x2xi8>
  return %1 : tensor<1x2x2xi8>
}
