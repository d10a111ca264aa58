// RUN: %python -c "import numpy, sys; numpy.savez(sys.argv[1], input0=numpy.linspace(-3, 3, 64, dtype='f4').reshape(16, 4))" %t.npz
// RUN: tosa-py-opt %s --tosa-quantize="calibration=%t.npz" -o %t.mlir
// RUN: FileCheck %s -DINT=i8 < %t.mlir
// RUN: tosa-py-opt %s --tosa-quantize="calibration=%t.npz activation-bits=16" | FileCheck %s -DINT=i16
// RUN: tosa-py-check %s %t.mlir --tolerance 0.05
// RUN: not tosa-py-opt %s --tosa-quantize="calibration=%t.absent.npz" 2>&1 | FileCheck %s --check-prefix=ABSENT

// ABSENT: absent.npz: error:

// The argument and the result each get a pair. The op between them stays in float.
// CHECK-LABEL: func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32>
// CHECK: tosa.cast {{.*}} -> tensor<4x[[INT]]>
// CHECK: tosa.cast {{.*}} -> tensor<4xf32>
// CHECK: tosa.tanh {{.*}} -> tensor<4xf32>
// CHECK: tosa.cast {{.*}} -> tensor<4x[[INT]]>
// CHECK: tosa.cast {{.*}} -> tensor<4xf32>
// CHECK-NOT: tosa.cast
// CHECK: return
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
