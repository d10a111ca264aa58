// RUN: tosa-py-opt %s --split-input-file --tosa-fix-shapes=shapes=0=2x3x8 | FileCheck %s

// CHECK-LABEL: @shape_ops(%arg0: tensor<2x3x8xf32>) -> tensor<6x2x4xf32>
// CHECK-NEXT: %[[S:.*]] = tosa.const_shape {values = dense<[6, 2, 4]>
// CHECK-NEXT: tosa.reshape %arg0, %[[S]]
// CHECK-NEXT: return
func.func @shape_ops(%x: tensor<?x?x8xf32>) -> tensor<?x?x4xf32> {
  %b = tosa.dim %x {axis = 0 : i32} : (tensor<?x?x8xf32>) -> !tosa.shape<1>
  %l = tosa.dim %x {axis = 1 : i32} : (tensor<?x?x8xf32>) -> !tosa.shape<1>
  %rows = tosa.mul_shape %b, %l : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %rest = tosa.const_shape {values = dense<[-1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s = tosa.concat_shape %rows, %rest : (!tosa.shape<1>, !tosa.shape<2>) -> !tosa.shape<3>
  %0 = tosa.reshape %x, %s : (tensor<?x?x8xf32>, !tosa.shape<3>) -> tensor<?x?x4xf32>
  return %0 : tensor<?x?x4xf32>
}

// -----
// CHECK-LABEL: @tensor_dialect(%arg0: tensor<2x3x8xf32>) -> tensor<6x8xf32>
// CHECK-NOT: tensor.
// CHECK-NOT: arith.
// CHECK: return
func.func @tensor_dialect(%x: tensor<*xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = tensor.cast %x : tensor<*xf32> to tensor<?x?x8xf32>
  %b = tensor.dim %r, %c0 : tensor<?x?x8xf32>
  %l = tensor.dim %r, %c1 : tensor<?x?x8xf32>
  %0 = tensor.expand_shape %r [[0], [1], [2, 3]] output_shape [%b, %l, 2, 4] : tensor<?x?x8xf32> into tensor<?x?x2x4xf32>
  %1 = tensor.collapse_shape %0 [[0, 1], [2, 3]] : tensor<?x?x2x4xf32> into tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// -----
// CHECK: func.func private @twice({{.*}}: tensor<2x3x8xf32>) -> tensor<4x3x8xf32>
// CHECK: func.func private @twice_2({{.*}}: tensor<4x3x8xf32>) -> tensor<8x3x8xf32>
// CHECK-NOT: ?
// CHECK: @calls(%arg0: tensor<2x3x8xf32>) -> tensor<8x3x8xf32>
func.func private @twice(%x: tensor<?x?x8xf32>) -> tensor<?x?x8xf32> {
  %0 = tosa.concat %x, %x {axis = 0 : i32} : (tensor<?x?x8xf32>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  return %0 : tensor<?x?x8xf32>
}
func.func @calls(%x: tensor<?x?x8xf32>) -> tensor<?x?x8xf32> {
  %0 = call @twice(%x) : (tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  %1 = call @twice(%0) : (tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  return %1 : tensor<?x?x8xf32>
}

// -----
// CHECK-LABEL: @recursion(%arg0: tensor<2x3x8xf32>) -> tensor<?x?x8xf32>
// CHECK: call @recursion_1
func.func @recursion(%x: tensor<?x?x8xf32>) -> tensor<?x?x8xf32> {
  %0 = call @recursion(%x) : (tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  return %0 : tensor<?x?x8xf32>
}

// -----
// CHECK-LABEL: @branches_that_differ(%arg0: tensor<2x3x8xf32>, %arg1: tensor<i1>) -> tensor<2x?x8xf32>
func.func @branches_that_differ(%x: tensor<?x?x8xf32>, %c: tensor<i1>) -> tensor<?x?x8xf32> {
  %0 = "tosa.cond_if"(%c, %x) ({
  ^bb0(%y: tensor<?x?x8xf32>):
    %1 = tosa.concat %y, %y {axis = 1 : i32} : (tensor<?x?x8xf32>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    tosa.yield %1 : tensor<?x?x8xf32>
  }, {
  ^bb0(%y: tensor<?x?x8xf32>):
    tosa.yield %y : tensor<?x?x8xf32>
  }) : (tensor<i1>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  return %0 : tensor<?x?x8xf32>
}

// -----
// CHECK-LABEL: @growing_loop(%arg0: tensor<2x3x8xf32>, %arg1: tensor<i1>) -> (tensor<?x3x8xf32>, tensor<2x3x8xf32>)
func.func @growing_loop(%x: tensor<?x?x8xf32>, %c: tensor<i1>) -> (tensor<?x?x8xf32>, tensor<?x?x8xf32>) {
  %0:2 = "tosa.while_loop"(%x, %x) ({
  ^bb0(%a: tensor<?x?x8xf32>, %b: tensor<?x?x8xf32>):
    tosa.yield %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<?x?x8xf32>, %b: tensor<?x?x8xf32>):
    %1 = tosa.concat %a, %b {axis = 0 : i32} : (tensor<?x?x8xf32>, tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    %2 = tosa.abs %b : (tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
    tosa.yield %1, %2 : tensor<?x?x8xf32>, tensor<?x?x8xf32>
  }) : (tensor<?x?x8xf32>, tensor<?x?x8xf32>) -> (tensor<?x?x8xf32>, tensor<?x?x8xf32>)
  return %0#0, %0#1 : tensor<?x?x8xf32>, tensor<?x?x8xf32>
}

// -----
// CHECK-LABEL: @other_dialect_keeps_its_types
// CHECK: %[[C:.*]] = tensor.cast %arg0 : tensor<2x3x8xf32> to tensor<?x?x8xf32>
// CHECK: math.absf %[[C]] : tensor<?x?x8xf32>
func.func @other_dialect_keeps_its_types(%x: tensor<?x?x8xf32>) -> tensor<?x?x8xf32> {
  %0 = math.absf %x : tensor<?x?x8xf32>
  return %0 : tensor<?x?x8xf32>
}

// -----
// CHECK-LABEL: @quant_dialect(%arg0: tensor<2x3x8xf32>) -> tensor<2x3x8xf32>
!q = !quant.uniform<i8:f32, 0.5>
func.func @quant_dialect(%x: tensor<?x?x8xf32>) -> tensor<?x?x8xf32> {
  %0 = quant.qcast %x : tensor<?x?x8xf32> to tensor<?x?x8x!q>
  %1 = quant.dcast %0 : tensor<?x?x8x!q> to tensor<?x?x8xf32>
  return %1 : tensor<?x?x8xf32>
}

// -----
// CHECK-LABEL: @scf(%arg0: tensor<2x3x8xf32>, {{.*}}) -> (tensor<2x3x8xf32>, tensor<?x3x8xf32>)
!t = tensor<?x?x8xf32>
func.func @scf(%x: !t, %c: i1, %n: index) -> (!t, !t) {
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %x) -> !t {
    %1 = tosa.abs %a : (!t) -> !t
    scf.yield %1 : !t
  }
  %grown = scf.while (%a = %0) : (!t) -> !t {
    scf.condition(%c) %a : !t
  } do {
  ^bb0(%a: !t):
    %1 = tosa.concat %a, %x {axis = 0 : i32} : (!t, !t) -> !t
    scf.yield %1 : !t
  }
  %2 = scf.if %c -> !t { scf.yield %grown : !t } else { scf.yield %x : !t }
  return %0, %2 : !t, !t
}

// -----
// CHECK-LABEL: @two_returns(%arg0: tensor<2x3x8xf32>, %arg1: i1) -> tensor<?x?x8xf32>
func.func @two_returns(%x: tensor<?x?x8xf32>, %c: i1) -> tensor<?x?x8xf32> {
  cf.cond_br %c, ^one(%x: tensor<?x?x8xf32>), ^other
^one(%y: tensor<?x?x8xf32>):
  return %y : tensor<?x?x8xf32>
^other:
  return %x : tensor<?x?x8xf32>
}
