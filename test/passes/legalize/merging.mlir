// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=%S/Inputs/small.toml only=slice-on-fewer-axes,elementwise-on-fewer-axes,multiplier-to-channels"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 1 slice-on-fewer-axes
// LOG-DAG: (S) 1 elementwise-on-fewer-axes
// LOG-DAG: (S) 1 multiplier-to-channels

// Row 1 of the second 3 is row 4 of 6.
// CHECK-LABEL: @slice_of_one_index_merges_its_first_axes(
// CHECK: %[[MERGED:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<6x2x2x2xi8>
// CHECK-NEXT: %[[START:.*]] = tosa.const_shape {values = dense<[4, 0, 1, 0]>
// CHECK: %[[Y:.*]] = tosa.slice %[[MERGED]], %[[START]],{{.*}}-> tensor<2x2x1x2xi8>
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<1x2x2x1x2xi8>
func.func @slice_of_one_index_merges_its_first_axes(%x: tensor<2x3x2x2x2xi8>) -> tensor<1x2x2x1x2xi8> {
  %start = tosa.const_shape {values = dense<[1, 1, 0, 1, 0]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %size = tosa.const_shape {values = dense<[1, 2, 2, 1, 2]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %y = tosa.slice %x, %start, %size : (tensor<2x3x2x2x2xi8>, !tosa.shape<5>, !tosa.shape<5>) -> tensor<1x2x2x1x2xi8>
  return %y : tensor<1x2x2x1x2xi8>
}

// CHECK-LABEL: @slice_of_two_indices_stays(
// CHECK: tosa.slice %arg0,
// LOG-DAG: it has no axis to merge
func.func @slice_of_two_indices_stays(%x: tensor<2x3x2x2x2xi8>) -> tensor<2x2x2x1x2xi8> {
  %start = tosa.const_shape {values = dense<[0, 1, 0, 1, 0]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %size = tosa.const_shape {values = dense<[2, 2, 2, 1, 2]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %y = tosa.slice %x, %start, %size : (tensor<2x3x2x2x2xi8>, !tosa.shape<5>, !tosa.shape<5>) -> tensor<2x2x2x1x2xi8>
  return %y : tensor<2x2x2x1x2xi8>
}

// CHECK-LABEL: @add_merges_its_first_axes(
// CHECK: %[[A:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<6x2x2x2xi32>
// CHECK: %[[B:.*]] = tosa.reshape %arg1,{{.*}}-> tensor<1x2x1x2xi32>
// CHECK-NEXT: %[[Y:.*]] = tosa.add %[[A]], %[[B]]
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<2x3x2x2x2xi32>
func.func @add_merges_its_first_axes(%a: tensor<2x3x2x2x2xi32>, %b: tensor<1x1x2x1x2xi32>) -> tensor<2x3x2x2x2xi32> {
  %y = tosa.add %a, %b : (tensor<2x3x2x2x2xi32>, tensor<1x1x2x1x2xi32>) -> tensor<2x3x2x2x2xi32>
  return %y : tensor<2x3x2x2x2xi32>
}

// CHECK-LABEL: @add_that_broadcasts_one_of_them_stays(
// CHECK-NEXT: tosa.add %arg0, %arg1
// LOG-DAG: it broadcasts along one of its first axes
func.func @add_that_broadcasts_one_of_them_stays(%a: tensor<2x3x2x2x2xi32>, %b: tensor<1x3x2x1x2xi32>) -> tensor<2x3x2x2x2xi32> {
  %y = tosa.add %a, %b : (tensor<2x3x2x2x2xi32>, tensor<1x3x2x1x2xi32>) -> tensor<2x3x2x2x2xi32>
  return %y : tensor<2x3x2x2x2xi32>
}

// CHECK-LABEL: @depth_multiplier_becomes_repeated_channels(
// CHECK: %[[X:.*]] = tosa.reshape{{.*}}-> tensor<1x2x2x4xi8>
// CHECK-NEXT: %[[W:.*]] = "tosa.const"{{.*}}[1], [2], [3], [4]{{.*}}tensor<1x1x4x1xi8>
// CHECK-NEXT: tosa.depthwise_conv2d %[[X]], %[[W]],
func.func @depth_multiplier_becomes_repeated_channels(%x: tensor<1x2x2x2xi8>) -> tensor<1x2x2x4xi32> {
  %w = "tosa.const"() {values = dense<[[[[1, 2], [3, 4]]]]> : tensor<1x1x2x2xi8>} : () -> tensor<1x1x2x2xi8>
  %bias = "tosa.const"() {values = dense<[10, 20, 30, 40]> : tensor<4xi32>} : () -> tensor<4xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.depthwise_conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x2xi8>, tensor<1x1x2x2xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x4xi32>
  return %y : tensor<1x2x2x4xi32>
}

// CHECK-LABEL: @depth_multiplier_of_one_stays(
// CHECK: tosa.depthwise_conv2d %arg0,
func.func @depth_multiplier_of_one_stays(%x: tensor<1x2x2x2xi8>) -> tensor<1x2x2x2xi32> {
  %w = "tosa.const"() {values = dense<[[[[1], [3]]]]> : tensor<1x1x2x1xi8>} : () -> tensor<1x1x2x1xi8>
  %bias = "tosa.const"() {values = dense<[10, 20]> : tensor<2xi32>} : () -> tensor<2xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.depthwise_conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x2xi8>, tensor<1x1x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %y : tensor<1x2x2x2xi32>
}
