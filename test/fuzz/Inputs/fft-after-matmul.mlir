// PIPELINE: tosa-strip-qdq{policy=all}, tosa-adaptive-qdq{target=ethos-u85}
func.func @main(%x: tensor<1x2x4xi8>, %w: tensor<1x4x4xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x4xf32>) attributes {fuzz.on_grid} {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %scale = "tosa.const"() {values = dense<0.5> : tensor<1x1x1xf32>} : () -> tensor<1x1x1xf32>
  %inverse = "tosa.const"() {values = dense<2.0> : tensor<1x1x1xf32>} : () -> tensor<1x1x1xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.cast %x : (tensor<1x2x4xi8>) -> tensor<1x2x4xf32>
  %1 = tosa.matmul %0, %w, %zero, %zero : (tensor<1x2x4xf32>, tensor<1x4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x4xf32>
  %2:2 = "tosa.rfft2d"(%1) : (tensor<1x2x4xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x3xf32>)
  %3 = tosa.mul %1, %inverse, %shift : (tensor<1x2x4xf32>, tensor<1x1x1xf32>, tensor<1xi8>) -> tensor<1x2x4xf32>
  %4 = tosa.cast %3 : (tensor<1x2x4xf32>) -> tensor<1x2x4xi16>
  %5 = tosa.cast %4 : (tensor<1x2x4xi16>) -> tensor<1x2x4xf32>
  %6 = tosa.mul %5, %scale, %shift : (tensor<1x2x4xf32>, tensor<1x1x1xf32>, tensor<1xi8>) -> tensor<1x2x4xf32>
  return %2#0, %6 : tensor<1x2x3xf32>, tensor<1x2x4xf32>
}
