func.func @main(%arg0: tensor<1x2x5x6x1xi8>) -> tensor<1x1x2x2x32xi32> {
  %0 = "tosa.const"() <{values = dense<"0x461B02D2DAA5ABA0BF3E1E5201155E2E1A090C57D43F229DEB470BA3352E45BFAE48A108ACD8FCF1EDA29EB59E22051DD01735E9F8633D60E8255A1E442629EA4BB7102C4505E7DAF1FD2C4EAB5606E4220ECFDD2C1301E034EADE4ED1CA2B19A6ADE842EC39DBCC3A4BACA822DF0FBA48F64F3B29CA35A70EED63C459AF1910"> : tensor<32x2x1x2x1xi8>}> : () -> tensor<32x2x1x2x1xi8>
  %1 = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %3 = "tosa.const"() <{values = dense<[79, -40, 80, 34, 78, -60, 51, 88, -90, -27, 27, -79, 2, 26, 53, 85, -18, -12, -5, 90, -61, 0, -90, -15, 89, 24, -30, 99, 21, 89, -96, -8]> : tensor<32xi32>}> : () -> tensor<32xi32>
  %4 = tosa.conv3d %arg0, %0, %3, %1, %2 {acc_type = i32, dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 4, 4>} : (tensor<1x2x5x6x1xi8>, tensor<32x2x1x2x1xi8>, tensor<32xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2x2x32xi32>
  return %4 : tensor<1x1x2x2x32xi32>
}
