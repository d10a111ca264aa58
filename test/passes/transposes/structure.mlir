// RUN: tosa-py-opt %s --allow-unregistered-dialect --tosa-reduce-transposes --mlir-print-debuginfo \
// RUN:   --mlir-print-local-scope -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --function branches --function loop --tolerance 0
// RUN: tosa-py-opt %s --allow-unregistered-dialect --tosa-minimize-transposes --mlir-print-debuginfo \
// RUN:   --mlir-print-local-scope -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --function branches --function loop --tolerance 0

// CHECK-LABEL: @locations_and_attributes_survive
// CHECK-NEXT: tosa.abs %arg0 {my.note = 1 : i64} {{.*}} loc("layer")
func.func @locations_and_attributes_survive(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 {my.note = 1} : (tensor<3x2xf32>) -> tensor<3x2xf32> loc("layer")
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: @branches
// CHECK-NEXT: tosa.cond_if
// CHECK-NEXT: ^bb0(%[[X:.*]]: tensor<2x3xf32>
// CHECK-NEXT: tosa.floor %[[X]]
// CHECK-NEXT: tosa.yield
func.func @branches(%x: tensor<2x3xf32>, %condition: tensor<i1>) -> tensor<2x3xf32> {
  %0 = "tosa.cond_if"(%condition, %x) ({
  ^bb0(%a: tensor<2x3xf32>):
    %1 = tosa.transpose %a {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %2 = tosa.floor %1 : (tensor<3x2xf32>) -> tensor<3x2xf32>
    %3 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
    tosa.yield %3 : tensor<2x3xf32>
  }, {
  ^bb0(%a: tensor<2x3xf32>):
    tosa.yield %a : tensor<2x3xf32>
  }) : (tensor<i1>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @loop
// CHECK: } do {
// CHECK-NOT: tosa.transpose
// CHECK: tosa.reverse %{{.*}} {axis = 1 : i32}
// CHECK-NOT: tosa.transpose
// CHECK: tosa.yield
func.func @loop(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %start = "tosa.const"() <{values = dense<true> : tensor<i1>}> : () -> tensor<i1>
  %0:2 = "tosa.while_loop"(%start, %x) ({
  ^bb0(%again: tensor<i1>, %a: tensor<2x3xf32>):
    tosa.yield %again : tensor<i1>
  }, {
  ^bb0(%again: tensor<i1>, %a: tensor<2x3xf32>):
    %1 = tosa.transpose %a {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %2 = tosa.reverse %1 {axis = 0 : i32} : (tensor<3x2xf32>) -> tensor<3x2xf32>
    %3 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
    %stop = tosa.logical_not %again : (tensor<i1>) -> tensor<i1>
    tosa.yield %stop, %3 : tensor<i1>, tensor<2x3xf32>
  }) : (tensor<i1>, tensor<2x3xf32>) -> (tensor<i1>, tensor<2x3xf32>)
  return %0#1 : tensor<2x3xf32>
}

// CHECK-LABEL: @captured_constant_and_captured_result
// CHECK-NEXT{LITERAL}: dense<[[1, 3], [2, 4]]>
// CHECK-NEXT: %[[ABS:.*]] = tosa.abs %arg0
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: %[[SUM:.*]] = tosa.add %[[ABS]], %0
// CHECK-NEXT: scf.yield %[[SUM]]
func.func @captured_constant_and_captured_result(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %c = "tosa.const"() <{values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %1 = tosa.abs %0 : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %3 = scf.execute_region -> tensor<2x2xi32> {
    %4 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
    %5 = tosa.add %4, %c : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
    %6 = tosa.transpose %5 {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
    scf.yield %6 : tensor<2x2xi32>
  }
  return %3 : tensor<2x2xi32>
}

// CHECK-LABEL: @use_in_another_block_fixes_the_order
// CHECK: cf.br
// CHECK: return %{{.*}} : tensor<3x2xf32>
func.func @use_in_another_block_fixes_the_order(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  cf.br ^next(%2 : tensor<2x3xf32>)
^next(%y: tensor<2x3xf32>):
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @unknown_ops_are_fixed_and_never_dead
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: "my.op"
// CHECK-NEXT: "my.effect"
// CHECK-NEXT: tosa.transpose
func.func @unknown_ops_are_fixed_and_never_dead(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "my.op"(%0) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %unused = "my.effect"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @cycle_in_a_graph_region
// CHECK: tosa.transpose
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: tosa.floor
func.func @cycle_in_a_graph_region() {
  "my.graph"() ({
    %0 = tosa.transpose %2 {perms = array<i32: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %1 = tosa.abs %0 : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %2 = tosa.floor %1 : (tensor<2x2xf32>) -> tensor<2x2xf32>
  }) : () -> ()
  return
}

// CHECK-LABEL: @unranked
// CHECK-NEXT: tosa.transpose
// CHECK-NEXT: tosa.abs
// CHECK-NEXT: tosa.transpose
func.func @unranked(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<*xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<*xf32>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: @dead_use_in_a_body_holds_nothing
// CHECK-NEXT: tosa.abs %arg0
// CHECK-NEXT: scf.execute_region
// CHECK-NEXT: scf.yield %arg0
func.func @dead_use_in_a_body_holds_nothing(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = tosa.abs %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %only_for_the_dead = tosa.floor %1 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %3 = scf.execute_region -> tensor<2x3xf32> {
    %dead = tosa.ceil %only_for_the_dead : (tensor<3x2xf32>) -> tensor<3x2xf32>
    %4 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %5 = tosa.transpose %4 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
    scf.yield %5 : tensor<2x3xf32>
  }
  return %2, %3 : tensor<2x3xf32>, tensor<2x3xf32>
}
