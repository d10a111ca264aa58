// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=matmul-to-conv2d,matmul-by-bytes"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 3 matmul-to-conv2d
// LOG-DAG: (S) 1 matmul-by-bytes

// The 2x3 weights are stored by output channel, and each zero point stays with its operand.
// CHECK-LABEL: @constant_weights_become_filters(
// CHECK: %[[IMAGE:.*]] = tosa.reshape %arg0,{{.*}}-> tensor<1x1x4x2xi8>
// CHECK-NEXT: %[[W:.*]] = "tosa.const"{{.*}}1, 4{{.*}}2, 5{{.*}}3, 6{{.*}}tensor<3x1x1x2xi8>
// CHECK-NEXT: %[[BIAS:.*]] = "tosa.const"() <{values = dense<0> : tensor<3xi32>}>
// CHECK-NEXT: %[[XZ:.*]] = "tosa.const"() <{values = dense<-7>
// CHECK-NEXT: %[[WZ:.*]] = "tosa.const"() <{values = dense<9>
// CHECK-NEXT: %[[SUM:.*]] = tosa.conv2d %[[IMAGE]], %[[W]], %[[BIAS]], %[[XZ]], %[[WZ]]{{.*}}-> tensor<1x1x4x3xi32>
// CHECK: tosa.reshape %[[SUM]],{{.*}}-> tensor<1x4x3xi32>
func.func @constant_weights_become_filters(%x: tensor<1x4x2xi8>) -> tensor<1x4x3xi32> {
  %w = "tosa.const"() {values = dense<[[[1, 2, 3], [4, 5, 6]]]> : tensor<1x2x3xi8>} : () -> tensor<1x2x3xi8>
  %xz = "tosa.const"() {values = dense<-7> : tensor<1xi8>} : () -> tensor<1xi8>
  %wz = "tosa.const"() {values = dense<9> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %x, %w, %xz, %wz : (tensor<1x4x2xi8>, tensor<1x2x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x3xi32>
  return %y : tensor<1x4x3xi32>
}

// AB = (BᵀAᵀ)ᵀ
// CHECK-LABEL: @weights_on_the_left_swap_the_operands(
// CHECK: tosa.transpose %arg0 {perms = array<i32: 0, 2, 1>}
// CHECK: %[[W:.*]] = "tosa.const"{{.*}}1, 2, 3{{.*}}4, 5, 6{{.*}}tensor<2x1x1x3xi8>
// CHECK: %[[XZ:.*]] = "tosa.const"() <{values = dense<-7>
// CHECK-NEXT: %[[WZ:.*]] = "tosa.const"() <{values = dense<9>
// CHECK-NEXT: tosa.conv2d %{{.*}}, %[[W]], %{{.*}}, %[[XZ]], %[[WZ]]
// CHECK: tosa.transpose{{.*}}(tensor<1x4x2xi32>) -> tensor<1x2x4xi32>
func.func @weights_on_the_left_swap_the_operands(%x: tensor<1x3x4xi8>) -> tensor<1x2x4xi32> {
  %w = "tosa.const"() {values = dense<[[[1, 2, 3], [4, 5, 6]]]> : tensor<1x2x3xi8>} : () -> tensor<1x2x3xi8>
  %xz = "tosa.const"() {values = dense<-7> : tensor<1xi8>} : () -> tensor<1xi8>
  %wz = "tosa.const"() {values = dense<9> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %w, %x, %wz, %xz : (tensor<1x2x3xi8>, tensor<1x3x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x4xi32>
  return %y : tensor<1x2x4xi32>
}

// TOSA cannot reshape i48.
// CHECK-LABEL: @rescale_of_i48_goes_before_the_reshape(
// CHECK: %[[SUM:.*]] = tosa.conv2d{{.*}}tensor<3x1x1x2xi8>{{.*}}-> tensor<1x1x4x3xi48>
// CHECK: %[[Y:.*]] = tosa.rescale %[[SUM]],{{.*}}-> tensor<1x1x4x3xi16>
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<1x4x3xi16>
func.func @rescale_of_i48_goes_before_the_reshape(%x: tensor<1x4x2xi16>) -> tensor<1x4x3xi16> {
  %w = "tosa.const"() {values = dense<[[[1, 2, 3], [4, 5, -128]]]> : tensor<1x2x3xi16>} : () -> tensor<1x2x3xi16>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %sum = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x2xi16>, tensor<1x2x3xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x4x3xi48>
  %multiplier = "tosa.const"() {values = dense<16384> : tensor<1xi16>} : () -> tensor<1xi16>
  %shift = "tosa.const"() {values = dense<22> : tensor<1xi8>} : () -> tensor<1xi8>
  %wide_zero = "tosa.const"() {values = dense<0> : tensor<1xi48>} : () -> tensor<1xi48>
  %y = tosa.rescale %sum, %multiplier, %shift, %wide_zero, %zero {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x4x3xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> tensor<1x4x3xi16>
  return %y : tensor<1x4x3xi16>
}

// CHECK-LABEL: @weights_that_differ_by_batch_stay(
// CHECK: tosa.matmul %arg0,
// LOG-DAG: its weights differ from batch to batch
func.func @weights_that_differ_by_batch_stay(%x: tensor<2x4x1xi8>) -> tensor<2x4x2xi32> {
  %w = "tosa.const"() {values = dense<[[[1, 2]], [[1, 3]]]> : tensor<2x1x2xi8>} : () -> tensor<2x1x2xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %x, %w, %zero, %zero : (tensor<2x4x1xi8>, tensor<2x1x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x4x2xi32>
  return %y : tensor<2x4x2xi32>
}

// CHECK-LABEL: @weights_beyond_a_byte_stay(
// CHECK: tosa.matmul %arg0,
// LOG-DAG: a conv2d of i16 takes i8 weights, and these do not fit
func.func @weights_beyond_a_byte_stay(%x: tensor<1x4x1xi16>) -> tensor<1x4x2xi48> {
  %w = "tosa.const"() {values = dense<[[[1, 128]]]> : tensor<1x1x2xi16>} : () -> tensor<1x1x2xi16>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %y = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x1xi16>, tensor<1x1x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x4x2xi48>
  return %y : tensor<1x4x2xi48>
}

// CHECK-LABEL: @weights_stay_if_no_rescale_reads_the_i48(
// CHECK: tosa.matmul %arg0,
// LOG-DAG: TOSA cannot move i48
func.func @weights_stay_if_no_rescale_reads_the_i48(%x: tensor<1x4x1xi16>) -> tensor<1x4x2xi48> {
  %w = "tosa.const"() {values = dense<[[[1, 127]]]> : tensor<1x1x2xi16>} : () -> tensor<1x1x2xi16>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %y = tosa.matmul %x, %w, %zero, %zero : (tensor<1x4x1xi16>, tensor<1x1x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x4x2xi48>
  return %y : tensor<1x4x2xi48>
}

// CHECK-LABEL: @two_arguments_stay(
// CHECK: tosa.matmul %arg0, %arg1,
// LOG-DAG: neither operand is a constant with data
func.func @two_arguments_stay(%a: tensor<1x4x2xi8>, %b: tensor<1x2x3xi8>) -> tensor<1x4x3xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.matmul %a, %b, %zero, %zero : (tensor<1x4x2xi8>, tensor<1x2x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x3xi32>
  return %y : tensor<1x4x3xi32>
}

// The right operand fits a byte, so two products do. The high one counts 256 times.
// CHECK-LABEL: @i16_is_multiplied_byte_by_byte(
// CHECK: %[[HIGH:.*]] = tosa.matmul{{.*}}(tensor<1x4x2xi8>, tensor<1x2x3xi8>,{{.*}}-> tensor<1x4x3xi32>
// CHECK-NEXT: %[[PLACE:.*]] = "tosa.const"() <{values = dense<256>
// CHECK: %[[SCALED:.*]] = tosa.mul %[[HIGH]], %[[PLACE]],
// CHECK: %[[LOW:.*]] = tosa.matmul{{.*}}(tensor<1x4x2xi8>, tensor<1x2x3xi8>,{{.*}}-> tensor<1x4x3xi32>
// CHECK-NEXT: %[[SUM:.*]] = tosa.add %[[SCALED]], %[[LOW]]
// CHECK: tosa.rescale %[[SUM]],{{.*}}-> tensor<1x4x3xi16>
func.func @i16_is_multiplied_byte_by_byte(%a: tensor<1x4x2xi16>, %bytes: tensor<1x2x3xi8>) -> tensor<1x4x3xi16> {
  %b = tosa.cast %bytes : (tensor<1x2x3xi8>) -> tensor<1x2x3xi16>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %sum = tosa.matmul %a, %b, %zero, %zero : (tensor<1x4x2xi16>, tensor<1x2x3xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x4x3xi48>
  %multiplier = "tosa.const"() {values = dense<16384> : tensor<1xi16>} : () -> tensor<1xi16>
  %shift = "tosa.const"() {values = dense<22> : tensor<1xi8>} : () -> tensor<1xi8>
  %wide_zero = "tosa.const"() {values = dense<0> : tensor<1xi48>} : () -> tensor<1xi48>
  %y = tosa.rescale %sum, %multiplier, %shift, %wide_zero, %zero {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x4x3xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> tensor<1x4x3xi16>
  return %y : tensor<1x4x3xi16>
}

// CHECK-LABEL: @i48_with_no_rescale_stays(
// CHECK: tosa.matmul %arg0, %arg1,{{.*}}-> tensor<1x4x3xi48>
// LOG-DAG: its result is i48, and no rescale is its only reader
func.func @i48_with_no_rescale_stays(%a: tensor<1x4x2xi16>, %b: tensor<1x2x3xi16>) -> tensor<1x4x3xi48> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %y = tosa.matmul %a, %b, %zero, %zero : (tensor<1x4x2xi16>, tensor<1x2x3xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x4x3xi48>
  return %y : tensor<1x4x3xi48>
}
