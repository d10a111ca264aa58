// RUN: tosa-py-opt %s --split-input-file --verify-diagnostics --tosa-fix-shapes=shapes=0=1x4x4x3 -o /dev/null
// RUN: not tosa-py-opt %s --tosa-fix-shapes=shapes=0=1x0 2>&1 | FileCheck %s
// CHECK: option 'shapes' of tosa-fix-shapes takes ARGUMENT=SIZES, {{.*}} not '0=1x0'

// expected-error @below {{an argument of shape (1, 4, 4, 3) is no tensor<?x8xf32>}}
func.func @other_rank(%x: tensor<?x8xf32>) {
  return
}

// -----
// expected-error @below {{@no_argument has no argument '0'; it has none}}
func.func @no_argument() {
  return
}

// -----
func.func @too_small(%x: tensor<?x?x?x3xf32>) -> tensor<?x?x?x3xf32> {
  // expected-error @below {{tosa.max_pool2d cannot take operands of shape (1, 4, 4, 3): the input is too small}}
  %0 = tosa.max_pool2d %x {kernel = array<i64: 9, 9>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<?x?x?x3xf32>) -> tensor<?x?x?x3xf32>
  return %0 : tensor<?x?x?x3xf32>
}

// -----
func.func @declared_otherwise(%x: tensor<?x?x?x3xf32>) -> tensor<2x?x?x3xf32> {
  // expected-error @below {{its result (1, 4, 4, 3) is no tensor<2x?x?x3xf32>}}
  %0 = tensor.cast %x : tensor<?x?x?x3xf32> to tensor<2x?x?x3xf32>
  return %0 : tensor<2x?x?x3xf32>
}

// -----
func.func @failed_assertion(%x: tensor<?x?x?x3xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x?x?x3xf32>
  %none = arith.cmpi eq, %n, %c0 : index
  // expected-error @below {{the batch must be empty}}
  cf.assert %none, "the batch must be empty"
  return
}
