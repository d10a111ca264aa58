// FLAGS: --tosa-strip-qdq
!f = tensor<4xf32>
!c = tensor<1xf32>
func.func @main(%x: !f) -> !f {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %inverse = "tosa.const"() <{values = dense<32.0> : !c}> : () -> !c
  %scale = "tosa.const"() <{values = dense<0.03125> : !c}> : () -> !c
  %zero_point = "tosa.const"() <{values = dense<-128.0> : !c}> : () -> !c
  // With this zero point the Q is a ReLU as well.
  %0 = tosa.mul %x, %inverse, %shift : (!f, !c, tensor<1xi8>) -> !f
  %1 = tosa.add %0, %zero_point : (!f, !c) -> !f
  %q = tosa.cast %1 : (!f) -> tensor<4xi8>
  %2 = tosa.cast %q : (tensor<4xi8>) -> !f
  %3 = tosa.sub %2, %zero_point : (!f, !c) -> !f
  %dq = tosa.mul %3, %scale, %shift : (!f, !c, tensor<1xi8>) -> !f
  %y = tosa.tanh %dq : (!f) -> !f
  return %y : !f
}
