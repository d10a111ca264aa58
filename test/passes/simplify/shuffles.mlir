// RUN: tosa-py-opt %s --tosa-simplify=fast-math -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-simplify --remarks-filter=simplify -o %t 2> %t.remarks
// RUN: FileCheck %s --check-prefix=EXACT < %t && FileCheck %s --check-prefix=WHY < %t.remarks
// RUN: tosa-py-check %s %t --tolerance=0

// Each shuffle makes channels 0 3 1 4 2 5 of six.

// CHECK-LABEL: @into_the_next_weights(
// CHECK-DAG: %[[FLOOR:.*]] = "tosa.const"{{.*}}[0.000000e+00, 2.000000e+00, 4.000000e+00, 1.000000e+00, 3.000000e+00, 5.000000e+00]
// CHECK-DAG: %[[MAX:.*]] = tosa.maximum %arg0, %[[FLOOR]]
// CHECK-DAG: %[[W:.*]] = "tosa.const"{{.*}}[1.000000e+00], [3.000000e+00], [5.000000e+00], [2.000000e+00], [4.000000e+00], [6.000000e+00]
// CHECK: tosa.matmul %[[MAX]], %[[W]]
// EXACT-LABEL: @into_the_next_weights(
// EXACT: tosa.transpose
// WHY: fold-shuffle leaves tosa.transpose: the next weights can take it only with fast-math
func.func @into_the_next_weights(%x: tensor<1x4x6xf32>) -> tensor<1x4x1xf32> {
  %split = tosa.const_shape {values = dense<[4, 2, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %whole = tosa.const_shape {values = dense<[1, 4, 6]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %floor = "tosa.const"() <{values = dense<[[[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]]]> : tensor<1x1x6xf32>}> : () -> tensor<1x1x6xf32>
  %w = "tosa.const"() <{values = dense<[[[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]]]> : tensor<1x6x1xf32>}> : () -> tensor<1x6x1xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.reshape %x, %split : (tensor<1x4x6xf32>, !tosa.shape<3>) -> tensor<4x2x3xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 1>} : (tensor<4x2x3xf32>) -> tensor<4x3x2xf32>
  %2 = tosa.reshape %1, %whole : (tensor<4x3x2xf32>, !tosa.shape<3>) -> tensor<1x4x6xf32>
  %3 = tosa.maximum %2, %floor : (tensor<1x4x6xf32>, tensor<1x1x6xf32>) -> tensor<1x4x6xf32>
  %4 = tosa.matmul %3, %w, %zero, %zero : (tensor<1x4x6xf32>, tensor<1x6x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x1xf32>
  return %4 : tensor<1x4x1xf32>
}

// This reorders no sum.
// EXACT-LABEL: @into_the_weights_before(
// EXACT: %[[W:.*]] = "tosa.const"{{.*}}[1.000000e+00, 4.000000e+00, 2.000000e+00, 5.000000e+00, 3.000000e+00, 6.000000e+00]
// EXACT-NEXT: %[[PRODUCT:.*]] = tosa.matmul %arg0, %[[W]]
// EXACT-NEXT: return %[[PRODUCT]]
func.func @into_the_weights_before(%x: tensor<1x4x1xf32>) -> tensor<1x4x6xf32> {
  %split = tosa.const_shape {values = dense<[4, 2, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %whole = tosa.const_shape {values = dense<[1, 4, 6]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %w = "tosa.const"() <{values = dense<[[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]]> : tensor<1x1x6xf32>}> : () -> tensor<1x1x6xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x1xf32>, tensor<1x1x6xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x6xf32>
  %1 = tosa.reshape %0, %split : (tensor<1x4x6xf32>, !tosa.shape<3>) -> tensor<4x2x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<4x2x3xf32>) -> tensor<4x3x2xf32>
  %3 = tosa.reshape %2, %whole : (tensor<4x3x2xf32>, !tosa.shape<3>) -> tensor<1x4x6xf32>
  return %3 : tensor<1x4x6xf32>
}

// The last four channels are those of a[1:] and b[1:].
// EXACT-LABEL: @integers_through_a_concat_and_a_slice(
// EXACT: %[[A:.*]] = tosa.slice %arg0{{.*}} -> tensor<1x4x2xi8>
// EXACT: %[[B:.*]] = tosa.slice %arg1{{.*}} -> tensor<1x4x2xi8>
// EXACT-NEXT: %[[BOTH:.*]] = tosa.concat %[[A]], %[[B]]
// EXACT-NEXT: %[[W:.*]] = "tosa.const"{{.*}}[1], [3], [2], [4]
// EXACT-NEXT: tosa.matmul %[[BOTH]], %[[W]]
func.func @integers_through_a_concat_and_a_slice(%a: tensor<1x4x3xi8>, %b: tensor<1x4x3xi8>) -> tensor<1x4x1xi32> {
  %split = tosa.const_shape {values = dense<[4, 2, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %whole = tosa.const_shape {values = dense<[1, 4, 6]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %start = tosa.const_shape {values = dense<[0, 0, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %size = tosa.const_shape {values = dense<[1, 4, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %w = "tosa.const"() <{values = dense<[[[1], [2], [3], [4]]]> : tensor<1x4x1xi8>}> : () -> tensor<1x4x1xi8>
  %zero = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.concat %a, %b {axis = 2 : i32} : (tensor<1x4x3xi8>, tensor<1x4x3xi8>) -> tensor<1x4x6xi8>
  %1 = tosa.reshape %0, %split : (tensor<1x4x6xi8>, !tosa.shape<3>) -> tensor<4x2x3xi8>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<4x2x3xi8>) -> tensor<4x3x2xi8>
  %3 = tosa.reshape %2, %whole : (tensor<4x3x2xi8>, !tosa.shape<3>) -> tensor<1x4x6xi8>
  %4 = tosa.slice %3, %start, %size : (tensor<1x4x6xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x4x4xi8>
  %5 = tosa.matmul %4, %w, %zero, %zero : (tensor<1x4x4xi8>, tensor<1x4x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x1xi32>
  return %5 : tensor<1x4x1xi32>
}

// CHECK-LABEL: @not_if_both_orders_are_returned(
// CHECK: tosa.transpose
// WHY: fold-shuffle leaves tosa.transpose: slices and concats would write 192 bytes in place of 96
func.func @not_if_both_orders_are_returned(%x: tensor<1x4x1xf32>) -> (tensor<1x4x6xf32>, tensor<4x3x2xf32>) {
  %split = tosa.const_shape {values = dense<[4, 2, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %w = "tosa.const"() <{values = dense<[[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]]> : tensor<1x1x6xf32>}> : () -> tensor<1x1x6xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x1xf32>, tensor<1x1x6xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x6xf32>
  %1 = tosa.reshape %0, %split : (tensor<1x4x6xf32>, !tosa.shape<3>) -> tensor<4x2x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>} : (tensor<4x2x3xf32>) -> tensor<4x3x2xf32>
  return %0, %2 : tensor<1x4x6xf32>, tensor<4x3x2xf32>
}
