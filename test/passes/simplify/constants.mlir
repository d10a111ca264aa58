// RUN: tosa-py-opt %s --tosa-simplify | FileCheck %s

// CHECK-LABEL: @fold_constant(
// CHECK-NEXT: %[[C:.*]] = "tosa.const"
// CHECK-NEXT: return %[[C]]
func.func @fold_constant() -> tensor<8x1xf32> {
  %0 = "tosa.const"() <{values = dense<[[1.625000e+00], [2.125000e+00], [-3.750000e-01], [-8.750000e-01], [6.250000e-01], [1.125000e+00], [1.250000e-01], [-1.375000e+00]]> : tensor<8x1xf32>}> : () -> tensor<8x1xf32>
  %1 = "tosa.const"() <{values = dense<[[1.625000e+00], [-1.375000e+00], [6.250000e-01], [-8.750000e-01], [1.125000e+00], [-3.750000e-01], [1.250000e-01], [2.125000e+00]]> : tensor<8x1xf32>}> : () -> tensor<8x1xf32>
  %2 = tosa.sub %1, %0 : (tensor<8x1xf32>, tensor<8x1xf32>) -> tensor<8x1xf32>
  return %2 : tensor<8x1xf32>
}

// CHECK-LABEL: @fold_constant_not_if_would_expand_a_broadcast(
// CHECK: %[[V0:.*]] = tosa.sub %{{.*}} -> tensor<8x8xf32>
// CHECK-NEXT: return %[[V0]]
func.func @fold_constant_not_if_would_expand_a_broadcast() -> tensor<8x8xf32> {
  %0 = "tosa.const"() <{values = dense<[[1.625000e+00, 2.125000e+00, -3.750000e-01, -8.750000e-01, 6.250000e-01, 1.125000e+00, 1.250000e-01, -1.375000e+00]]> : tensor<1x8xf32>}> : () -> tensor<1x8xf32>
  %1 = "tosa.const"() <{values = dense<[[1.625000e+00], [-1.375000e+00], [6.250000e-01], [-8.750000e-01], [1.125000e+00], [-3.750000e-01], [1.250000e-01], [2.125000e+00]]> : tensor<8x1xf32>}> : () -> tensor<8x1xf32>
  %2 = tosa.sub %1, %0 : (tensor<8x1xf32>, tensor<1x8xf32>) -> tensor<8x8xf32>
  return %2 : tensor<8x8xf32>
}

// CHECK-LABEL: @fold_constant_not_if_it_divides_by_zero(
// CHECK: %[[V0:.*]] = tosa.intdiv
// CHECK-NEXT: return %[[V0]]
func.func @fold_constant_not_if_it_divides_by_zero() -> tensor<2xi32> {
  %0 = "tosa.const"() <{values = dense<[4, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %1 = tosa.intdiv %0, %0 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %1 : tensor<2xi32>
}
