// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=tosa-1.0 only=arith-constant,simplify-cast,clamp-to-min-max,storage-types"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 1 arith-constant
// LOG-DAG: (S) 4 simplify-cast
// LOG-DAG: (S) 1 clamp-to-min-max
// LOG-DAG: (S) 2 storage-types

// CHECK-LABEL: @tensor_constant_becomes_tosa_const(
// CHECK: %[[C:.*]] = "tosa.const"() <{values = dense<[3, -4]> : tensor<2xi32>}>
// CHECK-NEXT: tosa.add %arg0, %[[C]]
func.func @tensor_constant_becomes_tosa_const(%x: tensor<2xi32>) -> tensor<2xi32> {
  %c = arith.constant dense<[3, -4]> : tensor<2xi32>
  %y = tosa.add %x, %c : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: @scalar_constant_stays(
// CHECK-NEXT: arith.constant 3 : i32
// LOG-DAG: a tosa.const cannot be i32
func.func private @scalar_constant_stays() -> i32 {
  %c = arith.constant 3 : i32
  return %c : i32
}

// CHECK-LABEL: @cast_to_the_same_type_goes(
// CHECK-NEXT: return %arg0
func.func @cast_to_the_same_type_goes(%x: tensor<8xi8>) -> tensor<8xi8> {
  %y = tosa.cast %x : (tensor<8xi8>) -> tensor<8xi8>
  return %y : tensor<8xi8>
}

// CHECK-LABEL: @mask_reaches_float_through_i8(
// CHECK-NEXT: %[[BYTES:.*]] = tosa.cast %arg0 : (tensor<8xi1>) -> tensor<8xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.cast %[[BYTES]] : (tensor<8xi8>) -> tensor<8xf32>
// CHECK-NEXT: return %[[Y]]
func.func @mask_reaches_float_through_i8(%x: tensor<8xi1>) -> tensor<8xf32> {
  %y = tosa.cast %x : (tensor<8xi1>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @float_to_mask_is_not_equal_to_zero(
// CHECK: %[[ZERO:.*]] = "tosa.const"() <{values = dense<0.000000e+00>
// CHECK-NEXT: %[[EQUAL:.*]] = tosa.equal %{{.*}}, %[[ZERO]]
// CHECK-NEXT: %[[Y:.*]] = tosa.logical_not %[[EQUAL]]
// CHECK-NEXT: return %[[Y]]
func.func @float_to_mask_is_not_equal_to_zero(%x: tensor<8xi1>) -> tensor<8xi1> {
  %bytes = tosa.cast %x : (tensor<8xi1>) -> tensor<8xi8>
  %f = tosa.cast %bytes : (tensor<8xi8>) -> tensor<8xf32>
  %y = tosa.cast %f : (tensor<8xf32>) -> tensor<8xi1>
  return %y : tensor<8xi1>
}

// CHECK-LABEL: @f16_reaches_bf16_through_f32(
// CHECK-NEXT: %[[WIDE:.*]] = tosa.cast %arg0 : (tensor<8xf16>) -> tensor<8xf32>
// CHECK-NEXT: tosa.cast %[[WIDE]] : (tensor<8xf32>) -> tensor<8xbf16>
func.func @f16_reaches_bf16_through_f32(%x: tensor<8xf16>) -> tensor<8xbf16> {
  %y = tosa.cast %x : (tensor<8xf16>) -> tensor<8xbf16>
  return %y : tensor<8xbf16>
}

// CHECK-LABEL: @cast_that_tosa_has_stays(
// CHECK-NEXT: tosa.cast %arg0 : (tensor<8xi1>) -> tensor<8xi32>
func.func @cast_that_tosa_has_stays(%x: tensor<8xi1>) -> tensor<8xi32> {
  %y = tosa.cast %x : (tensor<8xi1>) -> tensor<8xi32>
  return %y : tensor<8xi32>
}

// CHECK-LABEL: @clamp_of_i32_is_a_maximum_and_a_minimum(
// CHECK-NEXT: %[[LOW:.*]] = "tosa.const"() <{values = dense<5> : tensor<1xi32>}>
// CHECK-NEXT: %[[ABOVE:.*]] = tosa.maximum %arg0, %[[LOW]]
// CHECK-NEXT: %[[HIGH:.*]] = "tosa.const"() <{values = dense<20> : tensor<1xi32>}>
// CHECK-NEXT: %[[Y:.*]] = tosa.minimum %[[ABOVE]], %[[HIGH]]
// CHECK-NEXT: return %[[Y]]
func.func @clamp_of_i32_is_a_maximum_and_a_minimum(%x: tensor<64xi32>) -> tensor<64xi32> {
  %y = tosa.clamp %x {min_val = 5 : i32, max_val = 20 : i32} : (tensor<64xi32>) -> tensor<64xi32>
  return %y : tensor<64xi32>
}

// CHECK-LABEL: @clamp_of_i16_stays(
// CHECK-NEXT: tosa.clamp %arg0 {max_val = 20 : i16, min_val = 5 : i16}
func.func @clamp_of_i16_stays(%x: tensor<64xi16>) -> tensor<64xi16> {
  %y = tosa.clamp %x {min_val = 5 : i16, max_val = 20 : i16} : (tensor<64xi16>) -> tensor<64xi16>
  return %y : tensor<64xi16>
}

// CHECK-LABEL: @moved_unsigned_bytes_become_signless(
// CHECK-SAME: %arg0: tensor<8xi8> {tosa_py.element_type = "ui8"}) -> (tensor<8xi8> {tosa_py.element_type = "ui8"})
// CHECK-NEXT: tosa.reverse %arg0 {axis = 0 : i32} : (tensor<8xi8>) -> tensor<8xi8>
func.func @moved_unsigned_bytes_become_signless(%x: tensor<8xui8>) -> tensor<8xui8> {
  %y = tosa.reverse %x {axis = 0 : i32} : (tensor<8xui8>) -> tensor<8xui8>
  return %y : tensor<8xui8>
}

// As signless bytes, 200.0 would saturate at 127.
// CHECK-LABEL: @float_to_unsigned_keeps_its_type(
// CHECK-NEXT: tosa.cast %arg0 : (tensor<8xf32>) -> tensor<8xui8>
func.func @float_to_unsigned_keeps_its_type(%x: tensor<8xf32>) -> tensor<8xui8> {
  %y = tosa.cast %x : (tensor<8xf32>) -> tensor<8xui8>
  return %y : tensor<8xui8>
}
