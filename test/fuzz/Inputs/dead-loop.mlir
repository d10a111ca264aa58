// PIPELINE: tosa-prepare{target=PADDING-TARGET integer-io=true permute-signature=false strict=false}
module {
  func.func @main(%arg0: tensor<4xi32>) -> tensor<1xi32> attributes {fuzz.on_grid} {
    %0 = "tosa.const"() <{values = dense<-40000> : tensor<1xi32>}> : () -> tensor<1xi32>
    %1 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %2:2 = tosa.while_loop (%arg1 = %1, %arg2 = %arg0) : (tensor<1xi32>, tensor<4xi32>) -> (tensor<1xi32>, tensor<4xi32>) {
      %3 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
      %4 = tosa.greater %3, %arg1 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
      tosa.yield %4 : tensor<1xi1>
    } do {
    ^bb0(%arg1: tensor<1xi32>, %arg2: tensor<4xi32>):
      %3 = tosa.const_shape  {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
      %4 = tosa.reshape %arg2, %3 : (tensor<4xi32>, !tosa.shape<4>) -> tensor<2x1x2x1xi32>
      %5 = tosa.const_shape  {values = dense<[2, 2, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
      %6 = tosa.reshape %4, %5 : (tensor<2x1x2x1xi32>, !tosa.shape<3>) -> tensor<2x2x1xi32>
      %7 = "tosa.const"() <{values = dense_resource<w> : tensor<2x1xi32>}> : () -> tensor<2x1xi32>
      %8 = tosa.gather %6, %7 : (tensor<2x2x1xi32>, tensor<2x1xi32>) -> tensor<2x1x1xi32>
      %9 = tosa.const_shape  {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
      %10 = tosa.reshape %8, %9 : (tensor<2x1x1xi32>, !tosa.shape<1>) -> tensor<2xi32>
      %11 = tosa.tile %10, %9 : (tensor<2xi32>, !tosa.shape<1>) -> tensor<4xi32>
      tosa.yield %arg1, %11 : tensor<1xi32>, tensor<4xi32>
    }
    return %0 : tensor<1xi32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      w: "0x080000000100000001000000"
    }
  }
#-}
