// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=stride-to-channels,stride-to-subsampling,drop-unread-input,transpose-conv-to-conv2d"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 1 stride-to-channels
// LOG-DAG: (S) 2 stride-to-subsampling
// LOG-DAG: (S) 1 drop-unread-input
// LOG-DAG: (S) 1 transpose-conv-to-conv2d

// The padding holds the zero point.
// CHECK-LABEL: @blocks_of_four_columns_become_channels(
// CHECK: %[[FILL:.*]] = "tosa.const"() <{values = dense<-5>
// CHECK: %[[PADDED:.*]] = tosa.pad %arg0,{{.*}}-> tensor<1x2x8x1xi8>
// CHECK: %[[BLOCKS:.*]] = tosa.reshape{{.*}}-> tensor<1x2x2x4xi8>
// CHECK: %[[W:.*]] = "tosa.const"{{.*}}[1, 2, 3, 4]{{.*}}tensor<1x1x1x4xi8>
// CHECK-NEXT: tosa.conv2d %[[BLOCKS]], %[[W]],{{.*}}pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>
func.func @blocks_of_four_columns_become_channels(%x: tensor<1x2x7x1xi8>) -> tensor<1x2x2x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1], [2], [3], [4]]]]> : tensor<1x1x4x1xi8>} : () -> tensor<1x1x4x1xi8>
  %bias = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %xz = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %wz = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %xz, %wz {pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 4>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x7x1xi8>, tensor<1x1x4x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x1xi32>
  return %y : tensor<1x2x2x1xi32>
}

// CHECK-LABEL: @large_stride_with_no_padding_stays(
// CHECK: tosa.conv2d %arg0,{{.*}}stride = array<i64: 1, 4>
func.func @large_stride_with_no_padding_stays(%x: tensor<1x2x8x1xi8>) -> tensor<1x2x2x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1], [2], [3], [4]]]]> : tensor<1x1x4x1xi8>} : () -> tensor<1x1x4x1xi8>
  %bias = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 4>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x8x1xi8>, tensor<1x1x4x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x1xi32>
  return %y : tensor<1x2x2x1xi32>
}

// 2 is the largest divisor of 4 that the device takes.
// CHECK-LABEL: @pool_runs_at_half_its_stride(
// CHECK-NEXT: %[[DENSE:.*]] = tosa.max_pool2d %arg0{{.*}}stride = array<i64: 1, 2>{{.*}}-> tensor<1x2x5x2xi8>
// CHECK: %[[ROWS:.*]] = tosa.reshape %[[DENSE]],{{.*}}-> tensor<2x5x2xi8>
// CHECK: %[[EVEN:.*]] = tosa.slice %[[ROWS]],{{.*}}-> tensor<2x4x2xi8>
// CHECK: %[[PAIRS:.*]] = tosa.reshape %[[EVEN]],{{.*}}-> tensor<2x2x2x2xi8>
// CHECK-NEXT: %[[FIRST:.*]] = tosa.const_shape {values = dense<0>
// CHECK: tosa.slice %[[PAIRS]], %[[FIRST]],{{.*}}-> tensor<2x2x1x2xi8>
// CHECK: %[[AT:.*]] = tosa.const_shape {values = dense<[0, 4, 0]>
// CHECK: %[[LAST:.*]] = tosa.slice %[[ROWS]], %[[AT]],{{.*}}-> tensor<2x1x2xi8>
// CHECK-NEXT: tosa.concat %{{.*}}, %[[LAST]] {axis = 1
func.func @pool_runs_at_half_its_stride(%x: tensor<1x2x9x2xi8>) -> tensor<1x2x3x2xi8> {
  %y = tosa.max_pool2d %x {kernel = array<i64: 1, 2>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 4>} : (tensor<1x2x9x2xi8>) -> tensor<1x2x3x2xi8>
  return %y : tensor<1x2x3x2xi8>
}

// CHECK-LABEL: @pool_with_a_stride_of_three_stays(
// CHECK-NEXT: %[[Y:.*]] = tosa.max_pool2d %arg0{{.*}}stride = array<i64: 1, 3>
// CHECK-NEXT: return %[[Y]]
func.func @pool_with_a_stride_of_three_stays(%x: tensor<1x2x7x2xi8>) -> tensor<1x2x3x2xi8> {
  %y = tosa.max_pool2d %x {kernel = array<i64: 1, 2>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 3>} : (tensor<1x2x7x2xi8>) -> tensor<1x2x3x2xi8>
  return %y : tensor<1x2x3x2xi8>
}

// The windows lie at -1 and 3, and the input at 0 and 1. The stride is then lowered too.
// The input is added, since a constant result would get no verdict from the check.
// CHECK-LABEL: @stride_over_all_of_the_input_reads_the_zero_point(
// CHECK: %[[BLANK:.*]] = "tosa.const"() <{values = dense<-5> : tensor<1x1x2x1xi8>}>
// CHECK-NEXT: tosa.depthwise_conv2d %[[BLANK]],
func.func @stride_over_all_of_the_input_reads_the_zero_point(%x: tensor<1x1x2x1xi8>) -> tensor<1x1x2x1xi32> {
  %w = "tosa.const"() {values = dense<2> : tensor<1x1x1x1xi8>} : () -> tensor<1x1x1x1xi8>
  %bias = "tosa.const"() {values = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %xz = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %wz = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.depthwise_conv2d %x, %w, %bias, %xz, %wz {pad = array<i64: 0, 0, 1, 2>, stride = array<i64: 1, 4>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x1x2x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2x1xi32>
  %wide = tosa.cast %x : (tensor<1x1x2x1xi8>) -> tensor<1x1x2x1xi32>
  %sum = tosa.add %y, %wide : (tensor<1x1x2x1xi32>, tensor<1x1x2x1xi32>) -> tensor<1x1x2x1xi32>
  return %sum : tensor<1x1x2x1xi32>
}

// Tap t of the kernel serves phase t % 3, and within a phase the taps are reversed.
// CHECK-LABEL: @each_phase_of_a_transposed_convolution_is_a_channel(
// CHECK: %[[W:.*]] = "tosa.const"{{.*}}4], [1{{.*}}5], [2{{.*}}6], [3{{.*}}tensor<3x1x2x1xi8>
// CHECK-NEXT: %[[PHASES:.*]] = tosa.conv2d %arg0, %[[W]],{{.*}}pad = array<i64: 0, 0, 1, 1>{{.*}}-> tensor<1x2x3x3xi32>
// CHECK: tosa.reshape %[[PHASES]],{{.*}}-> tensor<1x2x9x1xi32>
func.func @each_phase_of_a_transposed_convolution_is_a_channel(%x: tensor<1x2x2x1xi8>) -> tensor<1x2x9x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1], [2], [3], [4], [5], [6]]]]> : tensor<1x1x6x1xi8>} : () -> tensor<1x1x6x1xi8>
  %bias = "tosa.const"() {values = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %xz = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %wz = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.transpose_conv2d %x, %w, %bias, %xz, %wz {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 3>, acc_type = i32} : (tensor<1x2x2x1xi8>, tensor<1x1x6x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x9x1xi32>
  return %y : tensor<1x2x9x1xi32>
}

// CHECK-LABEL: @transposed_convolution_with_a_stride_of_two_stays(
// CHECK: tosa.transpose_conv2d %arg0,
func.func @transposed_convolution_with_a_stride_of_two_stays(%x: tensor<1x2x2x1xi8>) -> tensor<1x4x4x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1], [2]], [[3], [4]]]]> : tensor<1x2x2x1xi8>} : () -> tensor<1x2x2x1xi8>
  %bias = "tosa.const"() {values = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.transpose_conv2d %x, %w, %bias, %zero, %zero {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>, acc_type = i32} : (tensor<1x2x2x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x1xi32>
  return %y : tensor<1x4x4x1xi32>
}
