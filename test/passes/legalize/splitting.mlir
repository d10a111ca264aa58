// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=%S/Inputs/small.toml only=split-sum,split-batch,split-concat,split-copy,split-transpose"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 3 split-sum
// LOG-DAG: (S) 1 split-batch
// LOG-DAG: (S) 1 split-concat
// LOG-DAG: (S) 1 split-copy
// LOG-DAG: (S) 2 split-transpose

// Only the first half takes the bias.
// CHECK-LABEL: @convolution_splits_its_channels(
// CHECK: %[[BIAS:.*]] = "tosa.const"() <{values = dense<100>
// CHECK: %[[FRONT:.*]] = tosa.slice %arg0,{{.*}}-> tensor<1x2x2x2xi8>
// CHECK-NEXT: %[[W:.*]] = "tosa.const"{{.*}}[1, 2]{{.*}}tensor<1x1x1x2xi8>
// CHECK-NEXT: %[[A:.*]] = tosa.conv2d %[[FRONT]], %[[W]], %[[BIAS]],
// CHECK-NEXT: %[[START:.*]] = tosa.const_shape {values = dense<[0, 0, 0, 2]>
// CHECK: %[[BACK:.*]] = tosa.slice %arg0, %[[START]],{{.*}}-> tensor<1x2x2x3xi8>
// CHECK-NEXT: %[[NONE:.*]] = "tosa.const"() <{values = dense<0> : tensor<1xi32>}>
// CHECK-NEXT: %[[V:.*]] = "tosa.const"{{.*}}[3, 4, 5]{{.*}}tensor<1x1x1x3xi8>
// CHECK-NEXT: %[[B:.*]] = tosa.conv2d %[[BACK]], %[[V]], %[[NONE]],
// CHECK-NEXT: tosa.add %[[A]], %[[B]]
func.func @convolution_splits_its_channels(%x: tensor<1x2x2x5xi8>) -> tensor<1x2x2x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1, 2, 3, 4, 5]]]]> : tensor<1x1x1x5xi8>} : () -> tensor<1x1x1x5xi8>
  %bias = "tosa.const"() {values = dense<100> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x5xi8>, tensor<1x1x1x5xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x1xi32>
  return %y : tensor<1x2x2x1xi32>
}

// Each half keeps the padding on its own side.
// CHECK-LABEL: @convolution_splits_its_rows(
// CHECK: %[[A:.*]] = tosa.conv2d{{.*}}pad = array<i64: 1, 0, 0, 0>{{.*}}(tensor<1x3x2x1xi8>, tensor<1x1x1x1xi8>,
// CHECK: %[[B:.*]] = tosa.conv2d{{.*}}pad = array<i64: 0, 1, 0, 0>{{.*}}(tensor<1x4x2x1xi8>, tensor<1x2x1x1xi8>,
// CHECK-NEXT: tosa.add %[[A]], %[[B]]
func.func @convolution_splits_its_rows(%x: tensor<1x4x2x1xi8>) -> tensor<1x4x2x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1]], [[2]], [[4]]]]> : tensor<1x3x1x1xi8>} : () -> tensor<1x3x1x1xi8>
  %bias = "tosa.const"() {values = dense<100> : tensor<1xi32>} : () -> tensor<1xi32>
  %zero = "tosa.const"() {values = dense<-3> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x4x2x1xi8>, tensor<1x3x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x2x1xi32>
  return %y : tensor<1x4x2x1xi32>
}

// CHECK-LABEL: @matmul_splits_its_terms(
// CHECK: %[[A:.*]] = tosa.matmul{{.*}}(tensor<1x2x2xi8>, tensor<1x2x2xi8>,
// CHECK: %[[B:.*]] = tosa.matmul{{.*}}(tensor<1x2x3xi8>, tensor<1x3x2xi8>,
// CHECK-NEXT: tosa.add %[[A]], %[[B]]
func.func @matmul_splits_its_terms(%a: tensor<1x2x5xi8>, %b: tensor<1x5x2xi8>) -> tensor<1x2x2xi32> {
  %zero = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %a, %b, %zero, %zero : (tensor<1x2x5xi8>, tensor<1x5x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2xi32>
  return %y : tensor<1x2x2xi32>
}

// CHECK-LABEL: @sum_in_i48_stays(
// CHECK: tosa.matmul %arg0, %arg1,
// LOG-DAG: a sum in i48 cannot be split
func.func @sum_in_i48_stays(%a: tensor<1x2x5xi16>, %b: tensor<1x5x2xi16>) -> tensor<1x2x2xi48> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %y = tosa.matmul %a, %b, %zero, %zero : (tensor<1x2x5xi16>, tensor<1x5x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x2x2xi48>
  return %y : tensor<1x2x2xi48>
}

// CHECK-LABEL: @pool_runs_on_each_image(
// CHECK: %[[FIRST:.*]] = tosa.slice %arg0,{{.*}}-> tensor<1x2x2x3xi8>
// CHECK-NEXT: %[[A:.*]] = tosa.avg_pool2d %[[FIRST]],
// CHECK-NEXT: %[[START:.*]] = tosa.const_shape {values = dense<[1, 0, 0, 0]>
// CHECK: %[[SECOND:.*]] = tosa.slice %arg0, %[[START]],
// CHECK-NEXT: %[[B:.*]] = tosa.avg_pool2d %[[SECOND]],
// CHECK-NEXT: tosa.concat %[[A]], %[[B]] {axis = 0 : i32}
func.func @pool_runs_on_each_image(%x: tensor<2x2x2x3xi8>) -> tensor<2x1x1x3xi8> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.avg_pool2d %x, %zero, %zero {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, acc_type = i32} : (tensor<2x2x2x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x1x1x3xi8>
  return %y : tensor<2x1x1x3xi8>
}

// CHECK-LABEL: @pool_of_one_image_stays(
// CHECK: %[[Y:.*]] = tosa.avg_pool2d %arg0,
// CHECK-NEXT: return %[[Y]]
func.func @pool_of_one_image_stays(%x: tensor<1x2x2x3xi8>) -> tensor<1x1x1x3xi8> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.avg_pool2d %x, %zero, %zero {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x3xi8>
  return %y : tensor<1x1x1x3xi8>
}

// CHECK-LABEL: @concat_of_five_joins_groups_in_order(
// CHECK-NEXT: %[[FRONT:.*]] = tosa.concat %arg0, %arg1, %arg1 {axis = 1 : i32}
// CHECK-NEXT: %[[BACK:.*]] = tosa.concat %arg0, %arg1 {axis = 1 : i32}
// CHECK-NEXT: tosa.concat %[[FRONT]], %[[BACK]] {axis = 1 : i32}
func.func @concat_of_five_joins_groups_in_order(%a: tensor<2x1xi8>, %b: tensor<2x2xi8>) -> tensor<2x8xi8> {
  %y = tosa.concat %a, %b, %b, %a, %b {axis = 1 : i32} : (tensor<2x1xi8>, tensor<2x2xi8>, tensor<2x2xi8>, tensor<2x1xi8>, tensor<2x2xi8>) -> tensor<2x8xi8>
  return %y : tensor<2x8xi8>
}

// CHECK-LABEL: @concat_of_three_stays(
// CHECK-NEXT: %[[Y:.*]] = tosa.concat %arg0, %arg1, %arg0 {axis = 1 : i32}
// CHECK-NEXT: return %[[Y]]
func.func @concat_of_three_stays(%a: tensor<2x1xi8>, %b: tensor<2x2xi8>) -> tensor<2x4xi8> {
  %y = tosa.concat %a, %b, %a {axis = 1 : i32} : (tensor<2x1xi8>, tensor<2x2xi8>, tensor<2x1xi8>) -> tensor<2x4xi8>
  return %y : tensor<2x4xi8>
}

// CHECK-LABEL: @long_slice_runs_in_parts(
// CHECK: %[[START:.*]] = tosa.const_shape {values = dense<[1, 2]>
// CHECK: %[[A:.*]] = tosa.slice %arg0, %[[START]],{{.*}}-> tensor<2x4xi32>
// CHECK-NEXT: %[[NEXT:.*]] = tosa.const_shape {values = dense<[1, 6]>
// CHECK: %[[B:.*]] = tosa.slice %arg0, %[[NEXT]],{{.*}}-> tensor<2x2xi32>
// CHECK-NEXT: tosa.concat %[[A]], %[[B]] {axis = 1 : i32}
func.func @long_slice_runs_in_parts(%x: tensor<3x9xi32>) -> tensor<2x6xi32> {
  %start = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[2, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.slice %x, %start, %size : (tensor<3x9xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x6xi32>
  return %y : tensor<2x6xi32>
}

// CHECK-LABEL: @short_slice_stays(
// CHECK: %[[Y:.*]] = tosa.slice %arg0,{{.*}}-> tensor<2x4xi32>
// CHECK-NEXT: return %[[Y]]
func.func @short_slice_stays(%x: tensor<3x9xi32>) -> tensor<2x4xi32> {
  %start = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[2, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.slice %x, %start, %size : (tensor<3x9xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// The long axis is the first of the input, and the last of the result.
// CHECK-LABEL: @long_transpose_runs_in_parts(
// CHECK: %[[FRONT:.*]] = tosa.slice %arg0,{{.*}}-> tensor<3x2x2xi8>
// CHECK-NEXT: %[[A:.*]] = tosa.transpose %[[FRONT]] {perms = array<i32: 1, 2, 0>}
// CHECK-NEXT: %[[START:.*]] = tosa.const_shape {values = dense<[3, 0, 0]>
// CHECK: %[[BACK:.*]] = tosa.slice %arg0, %[[START]],
// CHECK-NEXT: %[[B:.*]] = tosa.transpose %[[BACK]] {perms = array<i32: 1, 2, 0>}
// CHECK-NEXT: tosa.concat %[[A]], %[[B]] {axis = 2 : i32}
func.func @long_transpose_runs_in_parts(%x: tensor<6x2x2xi8>) -> tensor<2x2x6xi8> {
  %y = tosa.transpose %x {perms = array<i32: 1, 2, 0>} : (tensor<6x2x2xi8>) -> tensor<2x2x6xi8>
  return %y : tensor<2x2x6xi8>
}

// CHECK-LABEL: @transpose_merges_the_axes_that_stay_together(
// CHECK: %[[MERGED:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<4x3x4xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.transpose %[[MERGED]] {perms = array<i32: 2, 1, 0>}
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<2x2x3x2x2xi8>
func.func @transpose_merges_the_axes_that_stay_together(%x: tensor<2x2x3x2x2xi8>) -> tensor<2x2x3x2x2xi8> {
  %y = tosa.transpose %x {perms = array<i32: 3, 4, 2, 0, 1>} : (tensor<2x2x3x2x2xi8>) -> tensor<2x2x3x2x2xi8>
  return %y : tensor<2x2x3x2x2xi8>
}

// CHECK-LABEL: @transpose_of_five_separate_axes_stays(
// CHECK-NEXT: tosa.transpose %arg0 {perms = array<i32: 1, 3, 0, 4, 2>}
// LOG-DAG: no smaller transpose would run
func.func @transpose_of_five_separate_axes_stays(%x: tensor<2x2x2x2x2xi8>) -> tensor<2x2x2x2x2xi8> {
  %y = tosa.transpose %x {perms = array<i32: 1, 3, 0, 4, 2>} : (tensor<2x2x2x2x2xi8>) -> tensor<2x2x2x2x2xi8>
  return %y : tensor<2x2x2x2x2xi8>
}
