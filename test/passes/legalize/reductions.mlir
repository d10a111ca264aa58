// RUN: tosa-py-opt %s -o %t --remarks-filter=legalize --mlir-pass-statistics 2> %t.log \
// RUN:   --tosa-legalize="target=ethos-u55 only=reduce-max-to-max-pool2d,reduce-to-tree,minimum-by-maximum,argmax-on-last-axis,reduce-on-middle-axis"
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: tosa-py-check %s %t

// LOG-DAG: (S) 1 reduce-max-to-max-pool2d
// LOG-DAG: (S) 2 reduce-to-tree
// LOG-DAG: (S) 1 minimum-by-maximum
// LOG-DAG: (S) 1 argmax-on-last-axis
// LOG-DAG: (S) 1 reduce-on-middle-axis

// RUN: tosa-py-opt %s --tosa-legalize=target=ethos-u85 | FileCheck %s --check-prefix=U85
// U85-LABEL: @maximum_within_i16_is_a_pool(
// U85: tosa.reduce_max {{.*}} -> tensor<2x1x3xi32>
// U85-LABEL: @maximum_beyond_i16_is_a_tree(

// A byte plus 32,640 is at most 32,767.
// CHECK-LABEL: @maximum_within_i16_is_a_pool(
// CHECK: %[[NARROW:.*]] = tosa.cast{{.*}}(tensor<2x5x3xi32>) -> tensor<2x5x3xi16>
// CHECK: %[[IMAGE:.*]] = tosa.reshape %[[NARROW]],{{.*}}-> tensor<1x2x5x3xi16>
// CHECK-NEXT: %[[POOL:.*]] = tosa.max_pool2d %[[IMAGE]] {kernel = array<i64: 1, 5>
// CHECK: %[[ROW:.*]] = tosa.reshape %[[POOL]],
// CHECK-NEXT: tosa.cast %[[ROW]] : (tensor<2x1x3xi16>) -> tensor<2x1x3xi32>
func.func @maximum_within_i16_is_a_pool(%x: tensor<2x5x3xi8>) -> tensor<2x1x3xi32> {
  %wide = tosa.cast %x : (tensor<2x5x3xi8>) -> tensor<2x5x3xi32>
  %offset = "tosa.const"() {values = dense<32640> : tensor<1x1x1xi32>} : () -> tensor<1x1x1xi32>
  %sum = tosa.add %wide, %offset : (tensor<2x5x3xi32>, tensor<1x1x1xi32>) -> tensor<2x5x3xi32>
  %y = tosa.reduce_max %sum {axis = 1 : i32} : (tensor<2x5x3xi32>) -> tensor<2x1x3xi32>
  return %y : tensor<2x1x3xi32>
}

// The two halves of three share the middle element.
// CHECK-LABEL: @maximum_beyond_i16_is_a_tree(
// CHECK: %[[SUM:.*]] = tosa.add
// CHECK: %[[LEFT:.*]] = tosa.slice %[[SUM]],{{.*}}-> tensor<2x2xi32>
// CHECK-NEXT: %[[MIDDLE:.*]] = tosa.const_shape {values = dense<[0, 1]>
// CHECK: %[[RIGHT:.*]] = tosa.slice %[[SUM]], %[[MIDDLE]],{{.*}}-> tensor<2x2xi32>
// CHECK-NEXT: %[[PAIR:.*]] = tosa.maximum %[[LEFT]], %[[RIGHT]]
// CHECK: %[[FIRST:.*]] = tosa.slice %[[PAIR]],
// CHECK: %[[SECOND:.*]] = tosa.slice %[[PAIR]],
// CHECK-NEXT: %[[Y:.*]] = tosa.maximum %[[FIRST]], %[[SECOND]]{{.*}}-> tensor<2x1xi32>
// CHECK-NEXT: return %[[Y]]
// LOG-DAG: its input may reach from 32513 to 32768, which does not fit i16
func.func @maximum_beyond_i16_is_a_tree(%x: tensor<2x3xi8>) -> tensor<2x1xi32> {
  %wide = tosa.cast %x : (tensor<2x3xi8>) -> tensor<2x3xi32>
  %offset = "tosa.const"() {values = dense<32641> : tensor<1x1xi32>} : () -> tensor<1x1xi32>
  %sum = tosa.add %wide, %offset : (tensor<2x3xi32>, tensor<1x1xi32>) -> tensor<2x3xi32>
  %y = tosa.reduce_max %sum {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>
  return %y : tensor<2x1xi32>
}

// CHECK-LABEL: @maximum_below_i16_is_a_tree(
// CHECK: %[[Y:.*]] = tosa.maximum{{.*}}-> tensor<4x1xi32>
// CHECK-NEXT: return %[[Y]]
// LOG-DAG: its input may reach from -32769 to
func.func @maximum_below_i16_is_a_tree(%x: tensor<4x2xi8>) -> tensor<4x1xi32> {
  %wide = tosa.cast %x : (tensor<4x2xi8>) -> tensor<4x2xi32>
  %offset = "tosa.const"() {values = dense<-32641> : tensor<1x1xi32>} : () -> tensor<1x1xi32>
  %sum = tosa.add %wide, %offset : (tensor<4x2xi32>, tensor<1x1xi32>) -> tensor<4x2xi32>
  %y = tosa.reduce_max %sum {axis = 1 : i32} : (tensor<4x2xi32>) -> tensor<4x1xi32>
  return %y : tensor<4x1xi32>
}

// CHECK-LABEL: @maximum_of_bytes_stays(
// CHECK-NEXT: %[[Y:.*]] = tosa.reduce_max %arg0 {axis = 1 : i32}
// CHECK-NEXT: return %[[Y]]
func.func @maximum_of_bytes_stays(%x: tensor<2x5x3xi8>) -> tensor<2x1x3xi8> {
  %y = tosa.reduce_max %x {axis = 1 : i32} : (tensor<2x5x3xi8>) -> tensor<2x1x3xi8>
  return %y : tensor<2x1x3xi8>
}

// CHECK-LABEL: @short_sum_stays(
// CHECK-NEXT: tosa.reduce_sum %arg0 {axis = 1 : i32}
func.func @short_sum_stays(%x: tensor<2x3xi32>) -> tensor<2x1xi32> {
  %y = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<2x3xi32>) -> tensor<2x1xi32>
  return %y : tensor<2x1xi32>
}

// Unlike -x, -1 - x is a byte for every byte.
// CHECK-LABEL: @minimum_of_bytes_is_an_inverted_maximum(
// CHECK: %[[WIDE:.*]] = tosa.rescale %arg0,{{.*}}-> tensor<2x5x3xi32>
// CHECK-NEXT: %[[ONES:.*]] = "tosa.const"() <{values = dense<-1>
// CHECK-NEXT: %[[INVERTED:.*]] = tosa.sub %[[ONES]], %[[WIDE]]
// CHECK: %[[BYTES:.*]] = tosa.rescale %[[INVERTED]],{{.*}}-> tensor<2x5x3xi8>
// CHECK-NEXT: %[[MOST:.*]] = tosa.reduce_max %[[BYTES]] {axis = 1 : i32}
// CHECK: %[[BACK:.*]] = tosa.rescale %[[MOST]],{{.*}}-> tensor<2x1x3xi32>
// CHECK-NEXT: %[[AGAIN:.*]] = "tosa.const"() <{values = dense<-1>
// CHECK-NEXT: tosa.sub %[[AGAIN]], %[[BACK]]
func.func @minimum_of_bytes_is_an_inverted_maximum(%x: tensor<2x5x3xi8>) -> tensor<2x1x3xi8> {
  %y = tosa.reduce_min %x {axis = 1 : i32} : (tensor<2x5x3xi8>) -> tensor<2x1x3xi8>
  return %y : tensor<2x1x3xi8>
}

// CHECK-LABEL: @argmax_moves_its_axis_last(
// CHECK-NEXT: %[[ROWS:.*]] = tosa.transpose %arg0 {perms = array<i32: 0, 2, 1>}
// CHECK: %[[IMAGE:.*]] = tosa.reshape %[[ROWS]],{{.*}}-> tensor<1x1x6x5xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.argmax %[[IMAGE]] {axis = 3 : i32}
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<2x3xi32>
func.func @argmax_moves_its_axis_last(%x: tensor<2x5x3xi8>) -> tensor<2x3xi32> {
  %y = tosa.argmax %x {axis = 1 : i32} : (tensor<2x5x3xi8>) -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @argmax_on_the_last_axis_stays(
// CHECK-NEXT: tosa.argmax %arg0 {axis = 1 : i32}
func.func @argmax_on_the_last_axis_stays(%x: tensor<3x5xi8>) -> tensor<3xi32> {
  %y = tosa.argmax %x {axis = 1 : i32} : (tensor<3x5xi8>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: @argmax_of_too_many_values_stays(
// CHECK-NEXT: tosa.argmax %arg0 {axis = 0 : i32}
// LOG-DAG: it would not run on the last axis either
func.func @argmax_of_too_many_values_stays(%x: tensor<128x3xi8>) -> tensor<3xi32> {
  %y = tosa.argmax %x {axis = 0 : i32} : (tensor<128x3xi8>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: @maximum_of_a_reshaped_column_runs_on_a_middle_axis(
// CHECK: %[[ROWS:.*]] = tosa.reshape{{.*}}-> tensor<2x3x1xi8>
// CHECK-NEXT: %[[Y:.*]] = tosa.reduce_max %[[ROWS]] {axis = 1 : i32}{{.*}}-> tensor<2x1x1xi8>
// CHECK: tosa.reshape %[[Y]],{{.*}}-> tensor<2x1xi8>
func.func @maximum_of_a_reshaped_column_runs_on_a_middle_axis(%x: tensor<6x1xi8>) -> tensor<2x1xi8> {
  %column = tosa.reverse %x {axis = 0 : i32} : (tensor<6x1xi8>) -> tensor<6x1xi8>
  %shape = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %rows = tosa.reshape %column, %shape : (tensor<6x1xi8>, !tosa.shape<2>) -> tensor<2x3xi8>
  %y = tosa.reduce_max %rows {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2x1xi8>
  return %y : tensor<2x1xi8>
}

// CHECK-LABEL: @maximum_of_an_argument_keeps_its_last_axis(
// CHECK-NEXT: %[[Y:.*]] = tosa.reduce_max %arg0 {axis = 1 : i32}
// CHECK-NEXT: return %[[Y]]
func.func @maximum_of_an_argument_keeps_its_last_axis(%x: tensor<2x3xi8>) -> tensor<2x1xi8> {
  %y = tosa.reduce_max %x {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2x1xi8>
  return %y : tensor<2x1xi8>
}
