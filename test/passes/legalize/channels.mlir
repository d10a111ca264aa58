// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=%S/Inputs/multiples.toml only=pad-channels"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 3 pad-channels

// Each operand is padded with its own zero point, so every new product is 0.
// CHECK-LABEL: @convolution_is_padded_and_sliced_back(
// CHECK: %[[XZ:.*]] = "tosa.const"() <{values = dense<-5>
// CHECK: %[[FILL:.*]] = "tosa.const"() <{values = dense<-5>
// CHECK: %[[X:.*]] = tosa.pad %arg0, %{{.*}}, %[[FILL]]{{.*}}-> tensor<1x2x2x4xi8>
// CHECK: %[[W:.*]] = "tosa.const"{{.*}}[1, 2, 3, 9]{{.*}}[4, 5, 6, 9]{{.*}}[9, 9, 9, 9]{{.*}}tensor<3x1x1x4xi8>
// CHECK-NEXT: %[[BIAS:.*]] = "tosa.const"() <{values = dense<[7, 8, 0]>
// CHECK-NEXT: %[[Y:.*]] = tosa.conv2d %[[X]], %[[W]], %[[BIAS]], %[[XZ]],{{.*}}-> tensor<1x2x2x3xi32>
// CHECK: tosa.slice %[[Y]],{{.*}}-> tensor<1x2x2x2xi32>
func.func @convolution_is_padded_and_sliced_back(%x: tensor<1x2x2x3xi8>) -> tensor<1x2x2x2xi32> {
  %w = "tosa.const"() {values = dense<[[[[1, 2, 3]]], [[[4, 5, 6]]]]> : tensor<2x1x1x3xi8>} : () -> tensor<2x1x1x3xi8>
  %bias = "tosa.const"() {values = dense<[7, 8]> : tensor<2xi32>} : () -> tensor<2xi32>
  %xz = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %wz = "tosa.const"() {values = dense<9> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %xz, %wz {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x2x2x3xi8>, tensor<2x1x1x3xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %y : tensor<1x2x2x2xi32>
}

// CHECK-LABEL: @matmul_with_enough_outputs_needs_no_slice(
// CHECK: %[[A:.*]] = tosa.pad %arg0,{{.*}}-> tensor<1x2x4xi8>
// CHECK: %[[B:.*]] = tosa.pad %arg1,{{.*}}-> tensor<1x4x3xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.matmul %[[A]], %[[B]],
// CHECK-NEXT: return %[[Y]]
func.func @matmul_with_enough_outputs_needs_no_slice(%a: tensor<1x2x3xi8>, %b: tensor<1x3x3xi8>) -> tensor<1x2x3xi32> {
  %az = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %bz = "tosa.const"() {values = dense<9> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %a, %b, %az, %bz : (tensor<1x2x3xi8>, tensor<1x3x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x3xi32>
  return %y : tensor<1x2x3xi32>
}

// CHECK-LABEL: @whole_multiples_stay(
// CHECK: %[[Y:.*]] = tosa.matmul %arg0, %arg1,
// CHECK-NEXT: return %[[Y]]
func.func @whole_multiples_stay(%a: tensor<1x2x8xi8>, %b: tensor<1x8x6xi8>) -> tensor<1x2x6xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %a, %b, %zero, %zero : (tensor<1x2x8xi8>, tensor<1x8x6xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x6xi32>
  return %y : tensor<1x2x6xi32>
}

// CHECK-LABEL: @i48_is_sliced_after_its_rescale(
// CHECK: %[[SUM:.*]] = tosa.matmul{{.*}}-> tensor<1x2x3xi48>
// CHECK: %[[Y:.*]] = tosa.rescale %[[SUM]],{{.*}}-> tensor<1x2x3xi16>
// CHECK: tosa.slice %[[Y]],{{.*}}-> tensor<1x2x2xi16>
func.func @i48_is_sliced_after_its_rescale(%a: tensor<1x2x4xi16>, %b: tensor<1x4x2xi16>) -> tensor<1x2x2xi16> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %sum = tosa.matmul %a, %b, %zero, %zero : (tensor<1x2x4xi16>, tensor<1x4x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x2x2xi48>
  %multiplier = "tosa.const"() {values = dense<16384> : tensor<1xi16>} : () -> tensor<1xi16>
  %shift = "tosa.const"() {values = dense<31> : tensor<1xi8>} : () -> tensor<1xi8>
  %wide_zero = "tosa.const"() {values = dense<0> : tensor<1xi48>} : () -> tensor<1xi48>
  %y = tosa.rescale %sum, %multiplier, %shift, %wide_zero, %zero {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x2x2xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> tensor<1x2x2xi16>
  return %y : tensor<1x2x2xi16>
}

// CHECK-LABEL: @i48_with_no_rescale_stays(
// CHECK: tosa.matmul %arg0, %arg1,
// LOG-DAG: TOSA cannot slice i48
func.func @i48_with_no_rescale_stays(%a: tensor<1x2x4xi16>, %b: tensor<1x4x2xi16>) -> tensor<1x2x2xi48> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %y = tosa.matmul %a, %b, %zero, %zero : (tensor<1x2x4xi16>, tensor<1x4x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x2x2xi48>
  return %y : tensor<1x2x2xi48>
}
