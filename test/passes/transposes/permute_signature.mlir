// RUN: tosa-py-opt %s --tosa-minimize-transposes=permute-signature --mlir-pass-statistics -o %t 2> %t.log
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=STATISTICS < %t.log
// RUN: tosa-py-check %s %t --function callee --function caller --function composes --tolerance 0

// STATISTICS: 416 bytes-handed-to-caller

// CHECK-LABEL: @caller
// CHECK-SAME: (%arg0: tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
// CHECK-NEXT: %[[POOLED:.*]] = call @callee(%arg0)
// CHECK-NEXT: return %[[POOLED]]
func.func @caller(%x: tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x4x4x3xf32>) -> tensor<1x3x4x4xf32>
  %1 = call @callee(%0) : (tensor<1x3x4x4xf32>) -> tensor<1x3x4x4xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x4x4xf32>) -> tensor<1x4x4x3xf32>
  return %2 : tensor<1x4x4x3xf32>
}

// CHECK-LABEL: func.func @callee
// CHECK-SAME: %arg0: tensor<1x4x4x3xf32> {my.note, tosa_py.permutation = array<i32: 0, 2, 3, 1>}
// CHECK-SAME: -> (tensor<1x4x4x3xf32> {tosa_py.permutation = array<i32: 0, 2, 3, 1>})
// CHECK-NEXT: tosa.max_pool2d %arg0
// CHECK-NEXT: return
func.func @callee(%x: tensor<1x3x4x4xf32> {my.note}) -> tensor<1x3x4x4xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x4x4xf32>) -> tensor<1x4x4x3xf32>
  %1 = tosa.max_pool2d %0 {kernel = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x4x4x3xf32>) -> tensor<1x3x4x4xf32>
  return %2 : tensor<1x3x4x4xf32>
}

// CHECK-LABEL: @composes
// CHECK-SAME: {tosa_py.permutation = array<i32: 0, 1, 3, 2>}
func.func @composes(%x: tensor<1x2x2x2xf32> {tosa_py.permutation = array<i32: 0, 2, 1, 3>}) -> tensor<1x2x2x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %1 = tosa.max_pool2d %0 {kernel = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  return %1 : tensor<1x2x2x2xf32>
}

// Two calls would each need the transpose that is here once.
// CHECK-LABEL: func.func private @called_twice
// CHECK-SAME: (%arg0: tensor<2x3xf32>) -> tensor<3x2xf32>
func.func private @called_twice(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

func.func private @calls_twice(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %0 = call @called_twice(%x) : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = call @called_twice(%y) : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0, %1 : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: func.func private @whose_address_is_taken
// CHECK-SAME: (%arg0: tensor<2x3xf32>) -> tensor<3x2xf32>
func.func private @whose_address_is_taken(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

func.func private @takes_the_address() -> ((tensor<2x3xf32>) -> tensor<3x2xf32>) {
  %0 = constant @whose_address_is_taken : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0 : (tensor<2x3xf32>) -> tensor<3x2xf32>
}

// CHECK-LABEL: func.func private @recursive
// CHECK-SAME: (%arg0: tensor<2x2xf32>) -> tensor<2x2xf32>
func.func private @recursive(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = call @recursive(%0) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}
