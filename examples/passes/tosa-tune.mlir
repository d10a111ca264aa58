// FLAGS: --tosa-tune="target=ethos-u85"
func.func @main(%image: tensor<1x3x16x16xi8>) -> tensor<1x16x16x3xi8> {
  %0 = tosa.transpose %image {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x16x16xi8>) -> tensor<1x16x16x3xi8>
  return %0 : tensor<1x16x16x3xi8>
}
