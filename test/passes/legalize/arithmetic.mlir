// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=condition-to-arithmetic,wrap-by-arithmetic,not-to-subtraction,rescale-unsigned-by-i16"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 2 condition-to-arithmetic
// LOG-DAG: (S) 1 wrap-by-arithmetic
// LOG-DAG: (S) 1 not-to-subtraction
// LOG-DAG: (S) 1 rescale-unsigned-by-i16

// CHECK-LABEL: @comparison_is_a_clamped_difference(
// CHECK-NEXT: %[[A:.*]] = tosa.cast %arg0
// CHECK-NEXT: %[[B:.*]] = tosa.cast %arg1
// CHECK-NEXT: %[[LEAD:.*]] = tosa.sub %[[A]], %[[B]]
// CHECK-NEXT: %[[ZERO:.*]] = "tosa.const"() <{values = dense<0>
// CHECK-NEXT: %[[ABOVE:.*]] = tosa.maximum %[[LEAD]], %[[ZERO]]
// CHECK-NEXT: %[[ONE:.*]] = "tosa.const"() <{values = dense<1>
// CHECK-NEXT: %[[Y:.*]] = tosa.minimum %[[ABOVE]], %[[ONE]]
// CHECK-NEXT: return %[[Y]]
func.func @comparison_is_a_clamped_difference(%a: tensor<16xi8>, %b: tensor<16xi8>) -> tensor<16xi32> {
  %wide_a = tosa.cast %a : (tensor<16xi8>) -> tensor<16xi32>
  %wide_b = tosa.cast %b : (tensor<16xi8>) -> tensor<16xi32>
  %mask = tosa.greater %wide_a, %wide_b : (tensor<16xi32>, tensor<16xi32>) -> tensor<16xi1>
  %y = tosa.cast %mask : (tensor<16xi1>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @select_weighs_its_choices(
// CHECK-NEXT: %[[MASK:.*]] = "tosa.const"() <{values = dense<[1, 0, 0, 1]> : tensor<4xi32>}>
// CHECK: %[[A:.*]] = tosa.mul %[[MASK]], %arg0,
// CHECK-NEXT: %[[ONE:.*]] = "tosa.const"() <{values = dense<1>
// CHECK-NEXT: %[[REST:.*]] = tosa.sub %[[ONE]], %[[MASK]]
// CHECK: %[[B:.*]] = tosa.mul %[[REST]], %arg1,
// CHECK-NEXT: tosa.add %[[A]], %[[B]]
func.func @select_weighs_its_choices(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
  %mask = "tosa.const"() {values = dense<[true, false, false, true]> : tensor<4xi1>} : () -> tensor<4xi1>
  %y = tosa.select %mask, %a, %b : (tensor<4xi1>, tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @condition_from_an_argument_stays(
// CHECK-NEXT: tosa.select %arg0, %arg1, %arg2
// LOG-DAG: its condition is an argument
func.func @condition_from_an_argument_stays(%mask: tensor<4xi1>, %a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
  %y = tosa.select %mask, %a, %b : (tensor<4xi1>, tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @cast_that_may_wrap_subtracts_the_high_bits(
// CHECK-NEXT: %[[X:.*]] = tosa.cast %arg0 : (tensor<16xi16>) -> tensor<16xi32>
// CHECK-NEXT: %[[EIGHT:.*]] = "tosa.const"() <{values = dense<8>
// CHECK-NEXT: %[[TURNS:.*]] = tosa.arithmetic_right_shift %[[X]], %[[EIGHT]] {round = true}
// CHECK-NEXT: %[[PERIOD:.*]] = "tosa.const"() <{values = dense<256>
// CHECK: %[[HIGH:.*]] = tosa.mul %[[TURNS]], %[[PERIOD]],
// CHECK-NEXT: %[[LOW:.*]] = tosa.sub %[[X]], %[[HIGH]]
// CHECK: tosa.rescale %[[LOW]],{{.*}}-> tensor<16xi8>
func.func @cast_that_may_wrap_subtracts_the_high_bits(%x: tensor<16xi16>) -> tensor<16xi8> {
  %y = tosa.cast %x : (tensor<16xi16>) -> tensor<16xi8>
  return %y : tensor<16xi8>
}

// CHECK-LABEL: @cast_of_values_that_fit_stays(
// CHECK-NEXT: %[[X:.*]] = tosa.clamp %arg0
// CHECK-NEXT: tosa.cast %[[X]] : (tensor<64xi16>) -> tensor<64xi8>
func.func @cast_of_values_that_fit_stays(%x: tensor<64xi16>) -> tensor<64xi8> {
  %clamped = tosa.clamp %x {min_val = -128 : i16, max_val = 127 : i16} : (tensor<64xi16>) -> tensor<64xi16>
  %y = tosa.cast %clamped : (tensor<64xi16>) -> tensor<64xi8>
  return %y : tensor<64xi8>
}

// CHECK-LABEL: @not_is_minus_one_minus_x(
// CHECK-NEXT: %[[ONES:.*]] = "tosa.const"() <{values = dense<-1>
// CHECK-NEXT: %[[Y:.*]] = tosa.sub %[[ONES]], %arg0
// CHECK-NEXT: return %[[Y]]
func.func @not_is_minus_one_minus_x(%x: tensor<16xi32>) -> tensor<16xi32> {
  %y = tosa.bitwise_not %x : (tensor<16xi32>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @not_of_a_dynamic_shape_stays(
// CHECK-NEXT: tosa.bitwise_not %arg0
func.func @not_of_a_dynamic_shape_stays(%x: tensor<?xi32>) -> tensor<?xi32> {
  %y = tosa.bitwise_not %x : (tensor<?xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}

// The reference model refuses the original, so test_remedies.py checks the numbers.
// CHECK-LABEL: @unsigned_bytes_reach_i32_through_i16(
// CHECK: %[[MULTIPLIER:.*]] = "tosa.const"() <{values = dense<1234567890>
// CHECK: %[[WORDS:.*]] = tosa.rescale %arg0,{{.*}}input_unsigned = true{{.*}}-> tensor<16xi16>
// CHECK-NEXT: tosa.rescale %[[WORDS]], %[[MULTIPLIER]],{{.*}}input_unsigned = false{{.*}}-> tensor<16xi32>
func.func private @unsigned_bytes_reach_i32_through_i16(%x: tensor<16xi8>) -> tensor<16xi32> {
  %multiplier = "tosa.const"() {values = dense<1234567890> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<28> : tensor<1xi8>} : () -> tensor<1xi8>
  %xz = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %yz = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = tosa.rescale %x, %multiplier, %shift, %xz, %yz {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false} : (tensor<16xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @unsigned_bytes_to_i16_stay(
// CHECK: %[[Y:.*]] = tosa.rescale %arg0,{{.*}}input_unsigned = true{{.*}}-> tensor<16xi16>
// CHECK-NEXT: return %[[Y]]
func.func @unsigned_bytes_to_i16_stay(%x: tensor<16xi8>) -> tensor<16xi16> {
  %multiplier = "tosa.const"() {values = dense<1234567890> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<28> : tensor<1xi8>} : () -> tensor<1xi8>
  %xz = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %yz = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %y = tosa.rescale %x, %multiplier, %shift, %xz, %yz {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false} : (tensor<16xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<16xi16>
  return %y : tensor<16xi16>
}
