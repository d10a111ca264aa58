// RUN: tosa-py-opt %s --tosa-minimize-transposes=target=host -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-minimize-transposes | FileCheck %s --check-prefix=BYTES

// CHECK-LABEL: @one_token_leaves_its_cache_in_place(
// CHECK-NOT: tosa.transpose
// CHECK: tosa.matmul %arg1, {{.*}} -> tensor<2x100x1xf32>
// CHECK-NOT: tosa.transpose
// CHECK: return
func.func @one_token_leaves_its_cache_in_place(%query: tensor<2x1x32xf32>, %keys: tensor<2x100x32xf32>) -> tensor<2x1x100xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.transpose %keys {perms = array<i32: 0, 2, 1>} : (tensor<2x100x32xf32>) -> tensor<2x32x100xf32>
  %1 = tosa.matmul %query, %0, %zero, %zero : (tensor<2x1x32xf32>, tensor<2x32x100xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x1x100xf32>
  return %1 : tensor<2x1x100xf32>
}

// With two columns, most lanes of each vector would be idle.
// CHECK-LABEL: @weights_stay_on_the_right_of_few_rows(
// CHECK: %[[ROWS:.*]] = tosa.transpose %arg0
// CHECK-NEXT: tosa.matmul %[[ROWS]]
// BYTES-LABEL: @weights_stay_on_the_right_of_few_rows(
// BYTES: tosa.matmul %{{.*}}, %arg0
func.func @weights_stay_on_the_right_of_few_rows(%x: tensor<1x64x2xf32>) -> tensor<1x2x32xf32> {
  %weights = "tosa.const"() <{values = dense<0.5> : tensor<1x64x32xf32>}> : () -> tensor<1x64x32xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x64x2xf32>) -> tensor<1x2x64xf32>
  %1 = tosa.matmul %0, %weights, %zero, %zero : (tensor<1x2x64xf32>, tensor<1x64x32xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x32xf32>
  return %1 : tensor<1x2x32xf32>
}
