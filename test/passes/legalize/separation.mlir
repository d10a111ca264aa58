// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=separate-operand,separate-result,unsigned-by-table"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 1 separate-operand
// LOG-DAG: (S) 1 separate-result
// LOG-DAG: (S) 1 unsigned-by-table

// test/devices/test_faults.py shows that Vela gets each of these pairs wrong.

// CHECK-LABEL: @reduction_of_a_slice_reads_through_a_clamp(
// CHECK: %[[PART:.*]] = tosa.slice %arg0,
// CHECK-NEXT: %[[SAME:.*]] = tosa.clamp %[[PART]] {max_val = 127 : i8, min_val = -128 : i8}
// CHECK-NEXT: tosa.reduce_max %[[SAME]] {axis = 1 : i32}
func.func @reduction_of_a_slice_reads_through_a_clamp(%x: tensor<4x3x2xi8>) -> tensor<2x1x2xi8> {
  %start = tosa.const_shape {values = dense<[1, 0, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %size = tosa.const_shape {values = dense<[2, 3, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %part = tosa.slice %x, %start, %size : (tensor<4x3x2xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<2x3x2xi8>
  %y = tosa.reduce_max %part {axis = 1 : i32} : (tensor<2x3x2xi8>) -> tensor<2x1x2xi8>
  return %y : tensor<2x1x2xi8>
}

// CHECK-LABEL: @reduction_into_a_concat_writes_through_an_add(
// CHECK-NEXT: %[[SUM:.*]] = tosa.reduce_sum %arg0
// CHECK-NEXT: %[[ZERO:.*]] = "tosa.const"() <{values = dense<0>
// CHECK-NEXT: %[[SAME:.*]] = tosa.add %[[SUM]], %[[ZERO]]
// CHECK-NEXT: tosa.concat %[[SAME]], %arg0
func.func @reduction_into_a_concat_writes_through_an_add(%x: tensor<2x3xi32>) -> tensor<2x4xi32> {
  %sum = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>
  %y = tosa.concat %sum, %x {axis = 1 : i32} : (tensor<2x1xi32>, tensor<2x3xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// CHECK-LABEL: @elementwise_op_between_a_slice_and_a_concat_stays(
// CHECK: %[[PART:.*]] = tosa.slice %arg0,
// CHECK-NEXT: %[[SUM:.*]] = tosa.add %[[PART]], %[[PART]]
// CHECK-NEXT: tosa.concat %[[SUM]], %arg0
func.func @elementwise_op_between_a_slice_and_a_concat_stays(%x: tensor<4x3xi32>) -> tensor<6x3xi32> {
  %start = tosa.const_shape {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %part = tosa.slice %x, %start, %size : (tensor<4x3xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xi32>
  %sum = tosa.add %part, %part : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi32>
  %y = tosa.concat %sum, %x {axis = 0 : i32} : (tensor<2x3xi32>, tensor<4x3xi32>) -> tensor<6x3xi32>
  return %y : tensor<6x3xi32>
}

// The zero point moves down by 128, and the table adds that again.
// CHECK-LABEL: @unsigned_result_with_a_reader_comes_from_a_table(
// CHECK: %[[LOWER:.*]] = "tosa.const"() <{values = dense<-125>
// CHECK-NEXT: %[[SIGNED:.*]] = tosa.rescale %arg0,{{.*}}%[[LOWER]] {{{.*}}output_unsigned = false
// CHECK-NEXT: %[[TABLE:.*]] = "tosa.const"() <{values = dense<"0x000102{{.*}}7E7F8081{{.*}}FEFF"> : tensor<256xi8>}>
// CHECK-NEXT: %[[Y:.*]] = tosa.table %[[SIGNED]], %[[TABLE]]
// CHECK-NEXT: tosa.reverse %[[Y]]
func.func @unsigned_result_with_a_reader_comes_from_a_table(%x: tensor<2x8xi8>) -> tensor<2x8xi8> {
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
  %xz = "tosa.const"() {values = dense<-100> : tensor<1xi8>} : () -> tensor<1xi8>
  %yz = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %bytes = tosa.rescale %x, %multiplier, %shift, %xz, %yz {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = true} : (tensor<2x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x8xi8>
  %y = tosa.reverse %bytes {axis = 0 : i32} : (tensor<2x8xi8>) -> tensor<2x8xi8>
  return %y : tensor<2x8xi8>
}

// CHECK-LABEL: @unsigned_result_that_is_returned_stays(
// CHECK: %[[Y:.*]] = tosa.rescale %arg0,{{.*}}output_unsigned = true
// CHECK-NEXT: return %[[Y]]
func.func @unsigned_result_that_is_returned_stays(%x: tensor<2x8xi8>) -> tensor<2x8xi8> {
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
  %xz = "tosa.const"() {values = dense<-100> : tensor<1xi8>} : () -> tensor<1xi8>
  %yz = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.rescale %x, %multiplier, %shift, %xz, %yz {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = true} : (tensor<2x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x8xi8>
  return %y : tensor<2x8xi8>
}
