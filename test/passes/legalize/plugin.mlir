// RUN: tosa-py-opt %s --load-pass-plugin=%examples/rules.py --tosa-legalize -o %t
// RUN: FileCheck %s < %t
// RUN: %python -c "import numpy; numpy.savez(r'%t.npz', numpy.arange(1.0, 5.0))"
// RUN: tosa-py-check %s %t --inputs %t.npz
// RUN: tosa-py-opt --load-pass-plugin=%examples/rules.py --list-targets | FileCheck %s --check-prefix=LIST

// LIST: ethos-u55 (npu, parent tosa-1.0)
// LIST: reduce-max-to-max-pool2d [tosa.reduce_max]
// LIST: square [tosa.pow]: x ** 2 becomes x * x.
// LIST: pad-channels

// CHECK-LABEL: @square
// CHECK: tosa.mul %arg0, %arg0
func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = "tosa.const"() <{values = dense<2.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.pow %x, %two : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @cube
// CHECK: tosa.pow
func.func @cube(%x: tensor<4xf32>) -> tensor<4xf32> {
  %three = "tosa.const"() <{values = dense<3.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.pow %x, %three : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
