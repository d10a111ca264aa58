// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=shift-by-rounding,widen-shift,shift-without-overflow,mul-by-halves"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 3 shift-by-rounding
// LOG-DAG: (S) 1 widen-shift
// LOG-DAG: (S) 1 shift-without-overflow
// LOG-DAG: (S) 1 mul-by-halves

// test_remedies.py runs these rules on the ends of i32.

// CHECK-LABEL: @shift_that_rounds_down_subtracts_a_half(
// CHECK: %[[X:.*]] = tosa.cast %arg0
// CHECK: %[[THREE:.*]] = "tosa.const"() <{values = dense<3>
// CHECK-NEXT: %[[HALF:.*]] = "tosa.const"() <{values = dense<4>
// CHECK-NEXT: %[[LOWER:.*]] = tosa.sub %[[X]], %[[HALF]]
// CHECK-NEXT: tosa.arithmetic_right_shift %[[LOWER]], %[[THREE]] {round = true}
func.func @shift_that_rounds_down_subtracts_a_half(%x: tensor<16xi16>) -> tensor<16xi32> {
  %wide = tosa.cast %x : (tensor<16xi16>) -> tensor<16xi32>
  %three = "tosa.const"() {values = dense<3> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = tosa.arithmetic_right_shift %wide, %three {round = false} : (tensor<16xi32>, tensor<1xi32>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @shift_that_rounds_stays(
// CHECK: %[[Y:.*]] = tosa.arithmetic_right_shift %arg0,{{.*}}{round = true}
// CHECK-NEXT: return %[[Y]]
func.func @shift_that_rounds_stays(%x: tensor<16xi32>) -> tensor<16xi32> {
  %two = "tosa.const"() {values = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = tosa.arithmetic_right_shift %x, %two {round = true} : (tensor<16xi32>, tensor<1xi32>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @shift_of_bytes_runs_in_i32(
// CHECK-NEXT: %[[X:.*]] = tosa.cast %arg0 : (tensor<16xi8>) -> tensor<16xi32>
// CHECK-NEXT: %[[BY:.*]] = tosa.cast %arg1 : (tensor<16xi8>) -> tensor<16xi32>
// CHECK-NEXT: %[[Y:.*]] = tosa.arithmetic_right_shift %[[X]], %[[BY]] {round = true}
// CHECK: tosa.rescale %[[Y]],{{.*}}-> tensor<16xi8>
func.func @shift_of_bytes_runs_in_i32(%x: tensor<16xi8>, %by: tensor<16xi8>) -> tensor<16xi8> {
  %y = tosa.arithmetic_right_shift %x, %by {round = true} : (tensor<16xi8>, tensor<16xi8>) -> tensor<16xi8>
  return %y : tensor<16xi8>
}

// The bits that would be lost go in two halves, since their sum may be 2**31.
// CHECK-LABEL: @left_shift_that_may_wrap_subtracts_and_multiplies(
// CHECK: %[[LOST:.*]] = tosa.arithmetic_right_shift %arg0,{{.*}}{round = true}
// CHECK: %[[HALF:.*]] = tosa.mul %[[LOST]],
// CHECK-NEXT: %[[LESS:.*]] = tosa.sub %arg0, %[[HALF]]
// CHECK-NEXT: %[[KEPT:.*]] = tosa.sub %[[LESS]], %[[HALF]]
// CHECK: tosa.mul %[[KEPT]],
func.func @left_shift_that_may_wrap_subtracts_and_multiplies(%x: tensor<16xi32>, %by: tensor<16xi32>) -> tensor<16xi32> {
  %y = tosa.logical_left_shift %x, %by : (tensor<16xi32>, tensor<16xi32>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @left_shift_that_fits_stays(
// CHECK: %[[X:.*]] = tosa.cast %arg0
// CHECK: %[[Y:.*]] = tosa.logical_left_shift %[[X]],
// CHECK-NEXT: return %[[Y]]
func.func @left_shift_that_fits_stays(%x: tensor<16xi16>) -> tensor<16xi32> {
  %wide = tosa.cast %x : (tensor<16xi16>) -> tensor<16xi32>
  %by = "tosa.const"() {values = dense<15> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = tosa.logical_left_shift %wide, %by : (tensor<16xi32>, tensor<1xi32>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// The high halves give bits 32 and up, so 1 bit of the shift is left.
// The two shifts of the lower products round down, and are rewritten in turn.
// CHECK-LABEL: @mul_with_a_shift_of_33_multiplies_halves(
// CHECK-NEXT: %[[X:.*]] = tosa.cast %arg0
// CHECK-NEXT: %[[FACTOR:.*]] = "tosa.const"() <{values = dense<1234567890>
// CHECK-NEXT: %[[SIXTEEN:.*]] = "tosa.const"() <{values = dense<16>
// CHECK-NEXT: %[[X_HIGH:.*]] = tosa.arithmetic_right_shift %[[X]], %[[SIXTEEN]] {round = true}
// CHECK: %[[F_HIGH:.*]] = tosa.arithmetic_right_shift %[[FACTOR]],{{.*}}{round = true}
// CHECK: %[[HIGH:.*]] = tosa.mul %[[X_HIGH]], %[[F_HIGH]],
// CHECK: %[[SUM:.*]] = tosa.add %[[HIGH]],
// CHECK-NEXT: %[[ONE:.*]] = "tosa.const"() <{values = dense<1> : tensor<1xi32>}>
// CHECK-NEXT: %[[Y:.*]] = tosa.arithmetic_right_shift %[[SUM]], %[[ONE]] {round = true}
// CHECK-NEXT: return %[[Y]]
func.func @mul_with_a_shift_of_33_multiplies_halves(%x: tensor<16xi16>) -> tensor<16xi32> {
  %wide = tosa.cast %x : (tensor<16xi16>) -> tensor<16xi32>
  %factor = "tosa.const"() {values = dense<1234567890> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<33> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.mul %wide, %factor, %shift : (tensor<16xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: @mul_with_a_shift_of_31_stays(
// CHECK: %[[SHIFT:.*]] = "tosa.const"() <{values = dense<31>
// CHECK-NEXT: %[[Y:.*]] = tosa.mul %arg0, %{{.*}}, %[[SHIFT]]
// CHECK-NEXT: return %[[Y]]
func.func @mul_with_a_shift_of_31_stays(%x: tensor<16xi32>) -> tensor<16xi32> {
  %factor = "tosa.const"() {values = dense<1234567890> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<31> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.mul %x, %factor, %shift : (tensor<16xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<16xi32>
  return %y : tensor<16xi32>
}
