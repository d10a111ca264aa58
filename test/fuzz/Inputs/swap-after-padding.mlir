// PIPELINE: tosa-prepare{target=PADDING-TARGET integer-io=false permute-signature=false strict=false}
module {
  func.func @main(%arg0: tensor<3x4x2xi8>, %arg1: tensor<3x1x2xi8>) -> tensor<3x1x4xi32> attributes {fuzz.on_grid} {
    %0 = tosa.transpose %arg0 {perms = array<i32: 0, 2, 1>} : (tensor<3x4x2xi8>) -> tensor<3x2x4xi8>
    %1 = "tosa.const"() <{values = dense<-7> : tensor<1xi8>}> : () -> tensor<1xi8>
    %2 = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
    %3 = tosa.matmul %arg1, %0, %1, %2 : (tensor<3x1x2xi8>, tensor<3x2x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<3x1x4xi32>
    return %3 : tensor<3x1x4xi32>
  }
}
