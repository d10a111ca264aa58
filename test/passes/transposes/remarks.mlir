// RUN: tosa-py-opt %s --tosa-minimize-transposes --remarks-filter=transposes --verify-diagnostics
// RUN: tosa-py-opt %s --tosa-minimize-transposes --remarks-filter=another-pass -o %t 2>&1 | count 0

func.func @between_argument_and_pool(%x: tensor<1x3x4x4xf32>) -> tensor<1x4x4x3xf32> {
  %0 = tosa.abs %x : (tensor<1x3x4x4xf32>) -> tensor<1x3x4x4xf32>
  // expected-remark-re@+1 {{transpose stays (192 bytes): argument 0 gives one axis order and tosa.max_pool2d at {{.*}}remarks.mlir:9:8 needs another; permute-signature would free it}}
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x4x4xf32>) -> tensor<1x4x4x3xf32>
  %2 = tosa.floor %1 : (tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  %3 = tosa.max_pool2d %2 {kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  return %3 : tensor<1x4x4x3xf32>
}

func.func @elided_weights() -> tensor<3x2xf32> {
  %0 = "tosa.const"() <{values = dense_resource<__elided__> : tensor<2x3xf32>}> : () -> tensor<2x3xf32>
  // expected-remark@+1 {{a constant without data}}
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}
