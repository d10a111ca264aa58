// RUN: tosa-py-opt %s --tosa-simplify | FileCheck %s

// CHECK-LABEL: @implicit_broadcast(
// CHECK: %[[V0:.*]] = tosa.sub %arg0{{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return %[[V0]]
func.func @implicit_broadcast(%arg0: tensor<3x1xf32>, %arg1: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.tile %arg0, %0 : (tensor<3x1xf32>, !tosa.shape<2>) -> tensor<3x4xf32>
  %2 = tosa.sub %1, %arg1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @implicit_broadcast_not_if_tile_repeats_a_long_axis(
// CHECK: %[[V0:.*]] = tosa.tile %arg0{{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: %[[V1:.*]] = tosa.sub %[[V0]]{{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return %[[V1]]
func.func @implicit_broadcast_not_if_tile_repeats_a_long_axis(%arg0: tensor<3x2xf32>, %arg1: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %1 = tosa.tile %arg0, %0 : (tensor<3x2xf32>, !tosa.shape<2>) -> tensor<3x4xf32>
  %2 = tosa.sub %1, %arg1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @shrink_constant(
// CHECK: %[[V0:.*]] = tosa.sub %arg0{{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]]
func.func @shrink_constant(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[1.000000e+00, 2.000000e+00, 3.000000e+00], [1.000000e+00, 2.000000e+00, 3.000000e+00]]> : tensor<2x3xf32>}> : () -> tensor<2x3xf32>
  %1 = tosa.sub %arg0, %0 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @shrink_constant_not_if_constant_sets_the_shape(
// CHECK: %[[V0:.*]] = tosa.sub %arg0{{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]]
func.func @shrink_constant_not_if_constant_sets_the_shape(%arg0: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %0 = "tosa.const"() <{values = dense<[[1.000000e+00, 2.000000e+00, 3.000000e+00], [1.000000e+00, 2.000000e+00, 3.000000e+00]]> : tensor<2x3xf32>}> : () -> tensor<2x3xf32>
  %1 = tosa.sub %arg0, %0 : (tensor<1x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @shared_matrix(
// CHECK: %[[V0:.*]] = tosa.reshape %arg1{{.*}} -> tensor<2x6x4xf32>
// CHECK: %[[V1:.*]] = tosa.reshape %arg0{{.*}} -> tensor<2x4x4xf32>
// CHECK-NEXT: %[[V2:.*]] = tosa.matmul %[[V0]]{{.*}} -> tensor<2x6x4xf32>
// CHECK: %[[V3:.*]] = tosa.reshape %[[V2]]{{.*}} -> tensor<6x2x4xf32>
// CHECK-NEXT: return %[[V3]]
func.func @shared_matrix(%arg0: tensor<2x1x4x4xf32>, %arg1: tensor<6x2x4xf32>) -> tensor<6x2x4xf32> {
  %0 = tosa.const_shape  {values = dense<[1, 3, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.tile %arg0, %0 : (tensor<2x1x4x4xf32>, !tosa.shape<4>) -> tensor<2x3x4x4xf32>
  %2 = tosa.const_shape  {values = dense<[6, 4, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %3 = tosa.reshape %1, %2 : (tensor<2x3x4x4xf32>, !tosa.shape<3>) -> tensor<6x4x4xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.matmul %arg1, %3, %4, %4 : (tensor<6x2x4xf32>, tensor<6x4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<6x2x4xf32>
  return %5 : tensor<6x2x4xf32>
}

// CHECK-LABEL: @shared_matrix_not_if_batches_interleave(
// CHECK: %[[V0:.*]] = tosa.tile %arg0{{.*}} -> tensor<3x2x4x4xf32>
// CHECK: %[[V1:.*]] = tosa.reshape %[[V0]]{{.*}} -> tensor<6x4x4xf32>
// CHECK: %[[V2:.*]] = tosa.matmul %arg1{{.*}} -> tensor<6x2x4xf32>
// CHECK-NEXT: return %[[V2]]
func.func @shared_matrix_not_if_batches_interleave(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<6x2x4xf32>) -> tensor<6x2x4xf32> {
  %0 = tosa.const_shape  {values = dense<[3, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %1 = tosa.tile %arg0, %0 : (tensor<1x2x4x4xf32>, !tosa.shape<4>) -> tensor<3x2x4x4xf32>
  %2 = tosa.const_shape  {values = dense<[6, 4, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %3 = tosa.reshape %1, %2 : (tensor<3x2x4x4xf32>, !tosa.shape<3>) -> tensor<6x4x4xf32>
  %4 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
  %5 = tosa.matmul %arg1, %3, %4, %4 : (tensor<6x2x4xf32>, tensor<6x4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<6x2x4xf32>
  return %5 : tensor<6x2x4xf32>
}
