// RUN: tosa-py-opt %s --tosa-minimize-transposes=target=ethos-u55 | FileCheck %s

// The argmax gets its new operand before its new axis. The target would not run that mix.
// CHECK-LABEL: @main(
// CHECK-NOT: tosa.transpose
// CHECK: tosa.slice %arg0
// CHECK: tosa.argmax
func.func @main(%x: tensor<3x1x3x3xf32>) -> tensor<3x1x1xi32> {
  %start = tosa.const_shape {values = dense<[0, 0, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %size = tosa.const_shape {values = dense<[3, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.transpose %x {perms = array<i32: 3, 1, 0, 2>} : (tensor<3x1x3x3xf32>) -> tensor<3x1x3x3xf32>
  %1 = tosa.slice %0, %start, %size : (tensor<3x1x3x3xf32>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<3x1x1x1xf32>
  %2 = tosa.argmax %1 {axis = 3 : i32} : (tensor<3x1x1x1xf32>) -> tensor<3x1x1xi32>
  return %2 : tensor<3x1x1xi32>
}
