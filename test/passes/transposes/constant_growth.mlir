// RUN: tosa-py-opt %s --tosa-minimize-transposes=max-constant-growth=16 --mlir-pass-statistics -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FITS
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-minimize-transposes=max-constant-growth=15 --mlir-pass-statistics -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CAPPED
// RUN: tosa-py-check %s %t

// FITS: 32 bytes-before
// FITS-NEXT: 16 constant-bytes-added
// FITS: 1 proved-optimal

// The constant that is needed in one order alone still moves.
// CAPPED: 1 transposes-after
// CAPPED: 16 bytes-after
// CAPPED-NOT: constant-bytes-added
// CAPPED-NOT: proved-optimal
func.func @main() -> (tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x2xi32>) {
  %twice = "tosa.const"() <{values = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %once = "tosa.const"() <{values = dense<[[5, 6], [7, 8]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = tosa.transpose %twice {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %1 = tosa.transpose %once {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  return %twice, %0, %1 : tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x2xi32>
}
