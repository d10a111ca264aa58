// RUN: tosa-py-opt %s --tosa-report-unsupported=target=ethos-u55 --remarks-filter=unsupported --verify-diagnostics -o %t
// RUN: tosa-py-opt %s | diff - %t
// RUN: tosa-py-opt %s --tosa-report-unsupported="target=tosa-1.0 strict" -o %t 2>&1 | count 0
// RUN: not tosa-py-opt %s --tosa-report-unsupported="target=ethos-u85 strict" 2>&1 | FileCheck %s
// CHECK: error: cannot run tosa.add: ethos-u85 has no f32 (1 more like it)

func.func @floats(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = "tosa.const"() <{values = dense<1.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  // expected-warning @+1 {{cannot run tosa.add: ethos-u55 has no f32 (1 more like it)}}
  %0 = tosa.add %x, %one : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  // expected-remark @+1 {{cannot run tosa.add}}
  %1 = tosa.add %0, %one : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

func.func @integers(%x: tensor<4xi32>) -> tensor<4xi32> {
  %0 = tosa.add %x, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  // expected-warning @+1 {{cannot run tosa.intdiv: ethos-u55 has no tosa.intdiv}}
  %1 = tosa.intdiv %0, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %1 : tensor<4xi32>
}
