// RUN: tosa-py-opt %s --example-drop-identities --tosa-minimize-transposes \
// RUN:   --tosa-legalize=target=example-npu | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-NEXT: tosa.custom %arg0
// CHECK-NOT: {{tosa.(transpose|identity|sigmoid)}}
// CHECK: tosa.tanh
// CHECK-NOT: {{tosa.(transpose|identity|sigmoid)}}
// CHECK: return
func.func @main(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tosa.custom %0 {domain_name = "example", implementation_attrs = "", operator_name = "example.gelu"} : (tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  %2 = tosa.identity %1 : (tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  %3 = tosa.sigmoid %2 : (tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 2, 0>} : (tensor<4x2x3xf32>) -> tensor<2x3x4xf32>
  return %4 : tensor<2x3x4xf32>
}
