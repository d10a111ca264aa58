// FLAGS: --tosa-fix-shapes=shapes=0=2x3x8
func.func @main(%x: tensor<?x?x8xf32>) -> tensor<?x?xf32> {
  %batch = tosa.dim %x {axis = 0 : i32} : (tensor<?x?x8xf32>) -> !tosa.shape<1>
  %rest = tosa.const_shape {values = dense<-1> : tensor<1xindex>} : () -> !tosa.shape<1>
  %shape = tosa.concat_shape %batch, %rest : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %0 = tosa.reshape %x, %shape : (tensor<?x?x8xf32>, !tosa.shape<2>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
