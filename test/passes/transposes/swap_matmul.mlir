// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-minimize-transposes=swap-matmul=false | FileCheck %s --check-prefix=FIXED
// RUN: tosa-py-opt %s --tosa-reduce-transposes | FileCheck %s --check-prefix=FIXED

// CHECK: %[[WEIGHTS:.*]] = "tosa.const"() {{.*}} -> tensor<1x2x3xi8>
// CHECK-NEXT: %[[X_ZP:.*]] = "tosa.const"() <{values = dense<5>
// CHECK-NEXT: %[[W_ZP:.*]] = "tosa.const"() <{values = dense<-1>
// CHECK-NEXT: %[[PRODUCT:.*]] = tosa.matmul %[[WEIGHTS]], %arg0, %[[W_ZP]], %[[X_ZP]]
// CHECK-NEXT: return %[[PRODUCT]]

// FIXED: tosa.transpose
// FIXED-NEXT: tosa.matmul
// FIXED-NEXT: tosa.transpose
func.func @main(%x: tensor<1x3x4xi8>) -> tensor<1x2x4xi32> {
  %weights = "tosa.const"() <{values = dense<[[[1, 2], [3, 4], [5, 6]]]> : tensor<1x3x2xi8>}> : () -> tensor<1x3x2xi8>
  %x_zp = "tosa.const"() <{values = dense<5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_zp = "tosa.const"() <{values = dense<-1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x3x4xi8>) -> tensor<1x4x3xi8>
  %1 = tosa.matmul %0, %weights, %x_zp, %w_zp : (tensor<1x4x3xi8>, tensor<1x3x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x2xi32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<1x4x2xi32>) -> tensor<1x2x4xi32>
  return %2 : tensor<1x2x4xi32>
}
