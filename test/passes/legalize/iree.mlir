// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=iree-cpu only=conv2d-as-matmul"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 2 conv2d-as-matmul

// CHECK-LABEL: @each_tap_is_a_slice(
// CHECK: %[[LEFT:.*]] = tosa.slice{{.*}}-> tensor<1x2x1x2x1x1xf32>
// CHECK-NEXT: %[[START:.*]] = tosa.const_shape {values = dense<[0, 0, 0, 1, 0, 0]>
// CHECK: %[[RIGHT:.*]] = tosa.slice %{{.*}}, %[[START]],
// CHECK-NEXT: %[[TAPS:.*]] = tosa.concat %[[LEFT]], %[[RIGHT]] {axis = 5 : i32}
// CHECK: %[[ROWS:.*]] = tosa.reshape %[[TAPS]],{{.*}}-> tensor<1x4x2xf32>
// CHECK-NEXT: %[[W:.*]] = "tosa.const"{{.*}}[1.000000e+00, 3.000000e+00], [2.000000e+00, 4.000000e+00]
// CHECK-NEXT: %[[PRODUCT:.*]] = tosa.matmul %[[ROWS]], %[[W]],
// CHECK: %[[IMAGE:.*]] = tosa.reshape %[[PRODUCT]],{{.*}}-> tensor<1x2x2x2xf32>
// CHECK: tosa.add %[[IMAGE]],{{.*}}tensor<1x1x1x2xf32>
func.func @each_tap_is_a_slice(%x: tensor<1x2x3x1xf32>) -> tensor<1x2x2x2xf32> {
  %w = "tosa.const"() {values = dense<[[[[1.0], [2.0]]], [[[3.0], [4.0]]]]> : tensor<2x1x2x1xf32>} : () -> tensor<2x1x2x1xf32>
  %bias = "tosa.const"() {values = dense<[5.0, 6.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32} : (tensor<1x2x3x1xf32>, tensor<2x1x2x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @patches_need_only_a_transpose(
// CHECK: %[[GRID:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<1x2x2x2x3x1xf32>
// CHECK-NEXT: %[[PATCHES:.*]] = tosa.transpose %[[GRID]] {perms = array<i32: 0, 1, 3, 2, 4, 5>}
// CHECK: %[[ROWS:.*]] = tosa.reshape %[[PATCHES]],{{.*}}-> tensor<1x4x6xf32>
// CHECK: %[[W:.*]] = tosa.transpose{{.*}}(tensor<1x2x6xf32>) -> tensor<1x6x2xf32>
// CHECK-NEXT: tosa.matmul %[[ROWS]], %[[W]],
func.func @patches_need_only_a_transpose(%x: tensor<1x4x6x1xf32>, %w: tensor<2x2x3x1xf32>, %bias: tensor<2xf32>) -> tensor<1x2x2x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 3>, dilation = array<i64: 1, 1>, acc_type = f32} : (tensor<1x4x6x1xf32>, tensor<2x2x3x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @pointwise_convolution_stays(
// CHECK: tosa.conv2d %arg0, %arg1, %arg2,
func.func @pointwise_convolution_stays(%x: tensor<1x2x2x3xf32>, %w: tensor<2x1x1x3xf32>, %bias: tensor<2xf32>) -> tensor<1x2x2x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32} : (tensor<1x2x2x3xf32>, tensor<2x1x1x3xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @integer_convolution_stays(
// CHECK: tosa.conv2d %arg0, %arg1, %arg2,
func.func @integer_convolution_stays(%x: tensor<1x2x3x1xi8>, %w: tensor<2x1x2x1xi8>, %bias: tensor<2xi32>) -> tensor<1x2x2x2xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x3x1xi8>, tensor<2x1x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %y : tensor<1x2x2x2xi32>
}

// CHECK-LABEL: @window_of_fifty_taps_stays(
// CHECK: tosa.conv2d %arg0, %arg1, %arg2,
// LOG-DAG: its window has more than 49 taps
func.func @window_of_fifty_taps_stays(%x: tensor<1x6x10x1xf32>, %w: tensor<2x5x10x1xf32>, %bias: tensor<2xf32>) -> tensor<1x2x1x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32} : (tensor<1x6x10x1xf32>, tensor<2x5x10x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x1x2xf32>
  return %y : tensor<1x2x1x2xf32>
}
