// FLAGS: --tosa-partition="target=ethos-u55"
func.func @main(%table: tensor<1x9x4xi8>, %ids: tensor<1x2xi32>) -> tensor<1x2x4xi8> {
  %0 = tosa.gather %table, %ids : (tensor<1x9x4xi8>, tensor<1x2xi32>) -> tensor<1x2x4xi8>
  %1 = tosa.clamp %0 {min_val = 0 : i8, max_val = 127 : i8} : (tensor<1x2x4xi8>) -> tensor<1x2x4xi8>
  return %1 : tensor<1x2x4xi8>
}
