// RUN: tosa-py-opt %s --tosa-simplify | FileCheck %s

// CHECK-LABEL: @merge_casts(
// CHECK: %[[V0:.*]] = tosa.cast %arg0{{.*}} -> tensor<4x4xi8>
// CHECK-NEXT: return %[[V0]]
func.func @merge_casts(%arg0: tensor<4x4xi16>) -> tensor<4x4xi8> {
  %0 = tosa.cast %arg0 : (tensor<4x4xi16>) -> tensor<4x4xi32>
  %1 = tosa.cast %0 : (tensor<4x4xi32>) -> tensor<4x4xi8>
  return %1 : tensor<4x4xi8>
}

// CHECK-LABEL: @merge_casts_not_if_first_loses_numbers(
// CHECK: %[[V0:.*]] = tosa.cast %arg0{{.*}} -> tensor<3x5xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.cast %[[V0]]{{.*}} -> tensor<3x5xi8>
// CHECK-NEXT: return %[[V1]]
func.func @merge_casts_not_if_first_loses_numbers(%arg0: tensor<3x5xi16>) -> tensor<3x5xi8> {
  %0 = tosa.cast %arg0 : (tensor<3x5xi16>) -> tensor<3x5xf32>
  %1 = tosa.cast %0 : (tensor<3x5xf32>) -> tensor<3x5xi8>
  return %1 : tensor<3x5xi8>
}
