// RUN: tosa-py-opt %s --tosa-prepare="target=ethos-u85 integer-io permute-signature strict" -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %t --tosa-prepare="target=ethos-u85 integer-io permute-signature" | diff - %t

// CHECK: @main(%arg0: tensor<1x4x4x3xi8> {tosa_py.permutation = array<i32: 0, 2, 3, 1>, tosa_py.scale
// CHECK-NOT: tosa.transpose
// CHECK: tosa.max_pool2d %arg0
// CHECK-NOT: tosa.transpose
// CHECK: return

// Without integer-io the first Q and the last DQ stay, and the target cannot run them.
// RUN: tosa-py-opt %s --tosa-prepare="target=ethos-u85 strict=false" -o %t 2>&1 | FileCheck %s --check-prefix=ENDS
// RUN: tosa-py-check %s %t
// ENDS: warning: cannot run the quantize of an input: ethos-u85 has no floats (1 more like it); integer-io=true

!in = !quant.uniform<i8:f32, 0.0625:-3>
!out = !quant.uniform<i8:f32, 0.0078125>

func.func @main(%arg: tensor<1x3x4x4xf32>) -> tensor<1x3x2x2xf32> {
  %0 = quant.qcast %arg : tensor<1x3x4x4xf32> to tensor<1x3x4x4x!in>
  %1 = quant.dcast %0 : tensor<1x3x4x4x!in> to tensor<1x3x4x4xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x3x4x4xf32>) -> tensor<1x4x4x3xf32>
  %3 = tosa.max_pool2d %2 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<1x4x4x3xf32>) -> tensor<1x2x2x3xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x2x2x3xf32>) -> tensor<1x3x2x2xf32>
  %5 = quant.qcast %4 : tensor<1x3x2x2xf32> to tensor<1x3x2x2x!out>
  %6 = quant.dcast %5 : tensor<1x3x2x2x!out> to tensor<1x3x2x2xf32>
  return %6 : tensor<1x3x2x2xf32>
}
