// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=conv3d-to-conv2d,average-to-depthwise,bias-to-add,fold-operands"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 1 conv3d-to-conv2d
// LOG-DAG: (S) 1 average-to-depthwise
// LOG-DAG: (S) 1 bias-to-add
// LOG-DAG: (S) 1 fold-operands

// The two depths of the result become a batch.
// CHECK-LABEL: @planes_under_the_kernel_become_channels(
// CHECK: %[[NEAR:.*]] = tosa.reshape{{.*}}-> tensor<2x2x2x2xi8>
// CHECK: tosa.const_shape {values = dense<[0, 1, 0]>
// CHECK: %[[FAR:.*]] = tosa.reshape{{.*}}-> tensor<2x2x2x2xi8>
// CHECK-NEXT: %[[X:.*]] = tosa.concat %[[NEAR]], %[[FAR]] {axis = 3 : i32}
// CHECK-NEXT: %[[W:.*]] = "tosa.const"{{.*}}[1, 2, 3, 4]{{.*}}tensor<1x1x1x4xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.conv2d %[[X]], %[[W]],{{.*}}-> tensor<2x2x2x1xi32>
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<1x2x2x2x1xi32>
func.func @planes_under_the_kernel_become_channels(%x: tensor<1x3x2x2x2xi8>) -> tensor<1x2x2x2x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[[1, 2]]], [[[3, 4]]]]]> : tensor<1x2x1x1x2xi8>} : () -> tensor<1x2x1x1x2xi8>
  %bias = "tosa.const"() {values = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv3d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>, acc_type = i32} : (tensor<1x3x2x2x2xi8>, tensor<1x2x1x1x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2x1xi32>
  return %y : tensor<1x2x2x2x1xi32>
}

// CHECK-LABEL: @conv3d_of_one_plane_stays(
// CHECK: tosa.conv3d %arg0,
func.func @conv3d_of_one_plane_stays(%x: tensor<1x3x2x2x2xi8>) -> tensor<1x3x2x2x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[[1, 2]]]]]> : tensor<1x1x1x1x2xi8>} : () -> tensor<1x1x1x1x2xi8>
  %bias = "tosa.const"() {values = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv3d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>, acc_type = i32} : (tensor<1x3x2x2x2xi8>, tensor<1x1x1x1x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x2x2x1xi32>
  return %y : tensor<1x3x2x2x1xi32>
}

// The windows hold 8 and 9 pixels, so the factors are just above 2**31 / 8 and 2**31 / 9.
// CHECK-LABEL: @large_padded_average_is_a_sum_and_a_factor(
// CHECK: %[[ONES:.*]] = "tosa.const"() <{values = dense<1> : tensor<1x9x4x1xi8>}>
// CHECK: %[[SUM:.*]] = tosa.depthwise_conv2d %arg0, %[[ONES]],{{.*}}pad = array<i64: 0, 0, 1, 0>
// CHECK-NEXT: %[[FACTORS:.*]] = "tosa.const"{{.*}}268435457], [238609295{{.*}}tensor<1x1x2x1xi32>
// CHECK-NEXT: %[[SHIFT:.*]] = "tosa.const"() <{values = dense<31>
// CHECK-NEXT: %[[MEAN:.*]] = tosa.mul %[[SUM]], %[[FACTORS]], %[[SHIFT]]
// CHECK: tosa.rescale %[[MEAN]],{{.*}}-> tensor<1x1x2x4xi8>
func.func @large_padded_average_is_a_sum_and_a_factor(%x: tensor<1x1x9x4xi8>) -> tensor<1x1x2x4xi8> {
  %xz = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %yz = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.avg_pool2d %x, %xz, %yz {kernel = array<i64: 1, 9>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, acc_type = i32} : (tensor<1x1x9x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2x4xi8>
  return %y : tensor<1x1x2x4xi8>
}

// CHECK-LABEL: @large_average_with_no_padding_stays(
// CHECK: tosa.avg_pool2d %arg0,
func.func @large_average_with_no_padding_stays(%x: tensor<1x1x9x4xi8>) -> tensor<1x1x1x4xi8> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.avg_pool2d %x, %zero, %zero {kernel = array<i64: 1, 9>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, acc_type = i32} : (tensor<1x1x9x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x4xi8>
  return %y : tensor<1x1x1x4xi8>
}

// CHECK-LABEL: @bias_from_run_time_is_added_afterwards(
// CHECK: %[[NONE:.*]] = "tosa.const"() <{values = dense<0> : tensor<2xi32>}>
// CHECK-NEXT: %[[SUM:.*]] = tosa.conv2d %arg0, %{{.*}}, %[[NONE]],
// CHECK: %[[BIAS:.*]] = tosa.reshape %arg1,{{.*}}-> tensor<1x1x1x2xi32>
// CHECK-NEXT: tosa.add %[[SUM]], %[[BIAS]]
func.func @bias_from_run_time_is_added_afterwards(%x: tensor<1x2x2x1xi8>, %bias: tensor<2xi32>) -> tensor<1x2x2x2xi32> {
  %w = "tosa.const"() {values = dense<[[[[2]]], [[[3]]]]> : tensor<2x1x1x1xi8>} : () -> tensor<2x1x1x1xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x1xi8>, tensor<2x1x1x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %y : tensor<1x2x2x2xi32>
}

// CHECK-LABEL: @weights_computed_from_constants_are_folded(
// CHECK: %[[W:.*]] = "tosa.const"{{.*}}3]]],{{.*}}2]]]]> : tensor<2x1x1x1xi8>
// CHECK-NEXT: tosa.conv2d %arg0, %[[W]],
func.func @weights_computed_from_constants_are_folded(%x: tensor<1x2x2x1xi8>) -> tensor<1x2x2x2xi32> {
  %stored = "tosa.const"() {values = dense<[[[[2]]], [[[3]]]]> : tensor<2x1x1x1xi8>} : () -> tensor<2x1x1x1xi8>
  %w = tosa.reverse %stored {axis = 0 : i32} : (tensor<2x1x1x1xi8>) -> tensor<2x1x1x1xi8>
  %bias = "tosa.const"() {values = dense<[7, 8]> : tensor<2xi32>} : () -> tensor<2xi32>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x1xi8>, tensor<2x1x1x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %y : tensor<1x2x2x2xi32>
}

// Neither rule would make this one run.
// CHECK-LABEL: @weights_from_run_time_stay(
// CHECK: %[[Y:.*]] = tosa.conv2d %arg0, %arg1, %arg2,
// CHECK-NEXT: return %[[Y]]
func.func @weights_from_run_time_stay(%x: tensor<1x2x2x1xi8>, %w: tensor<2x1x1x1xi8>, %bias: tensor<2xi32>) -> tensor<1x2x2x2xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x1xi8>, tensor<2x1x1x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %y : tensor<1x2x2x2xi32>
}
