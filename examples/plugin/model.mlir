// RUN: tosa-py-opt %s --tosa-prepare=target=example-npu -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: tosa-py-check %s %t.mlir

// CHECK-LABEL: @fuses
// CHECK-NEXT: tosa.custom %arg0 {{.*}}operator_name = "silu"
// CHECK-NEXT: return
func.func @fuses(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tosa.sigmoid %0 : (tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  %2 = tosa.mul %0, %1, %shift : (tensor<4x2x3xf32>, tensor<4x2x3xf32>, tensor<1xi8>) -> tensor<4x2x3xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 2, 0>} : (tensor<4x2x3xf32>) -> tensor<2x3x4xf32>
  return %3 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @splits_too_many_channels
// CHECK: tosa.custom {{.*}} -> tensor<1x2x2x64xf32>
// CHECK: tosa.custom {{.*}} -> tensor<1x2x2x36xf32>
// CHECK: tosa.concat
func.func @splits_too_many_channels(%x: tensor<1x2x2x100xf32>) -> tensor<1x2x2x100xf32> {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.sigmoid %x : (tensor<1x2x2x100xf32>) -> tensor<1x2x2x100xf32>
  %1 = tosa.mul %0, %x, %shift : (tensor<1x2x2x100xf32>, tensor<1x2x2x100xf32>, tensor<1xi8>) -> tensor<1x2x2x100xf32>
  return %1 : tensor<1x2x2x100xf32>
}

// CHECK-LABEL: @leaves_another_gate
// CHECK-NOT: tosa.custom
// CHECK: return
func.func @leaves_another_gate(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.sigmoid %y : (tensor<8xf32>) -> tensor<8xf32>
  %1 = tosa.mul %x, %0, %shift : (tensor<8xf32>, tensor<8xf32>, tensor<1xi8>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}
