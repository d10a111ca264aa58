// RUN: tosa-py-opt %s --tosa-legalize=target=tosa-1.0 -o %t --mlir-pass-statistics 2> %t.log
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: not grep -E "xf64|xi64|arith" %t
// RUN: tosa-py-check %s %t --tolerance 1e-5
// RUN: tosa-py-opt %t --tosa-legalize=target=tosa-1.0 | diff - %t

// LOG-DAG: (S) 12 narrow-f64
// LOG-DAG: (S) 5 narrow-i64

// CHECK-LABEL: @resource_and_casts
// CHECK-NEXT: %[[C:.*]] = "tosa.const"() <{values = dense_resource<halves_f32> : tensor<2xf32>
// CHECK-NEXT: %[[Y:.*]] = tosa.add %arg0, %[[C]]
// CHECK-NEXT: return %[[Y]]
func.func @resource_and_casts(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = arith.constant dense_resource<halves> : tensor<2xf64>
  %wide = tosa.cast %x : (tensor<2xf32>) -> tensor<2xf64>
  %sum = tosa.add %wide, %c : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  %y = tosa.cast %sum : (tensor<2xf64>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @missing_bound
// CHECK-SAME: (%arg0: tensor<2xi32>) -> tensor<2xi32>
// CHECK-NEXT: dense<-2147483648>
func.func @missing_bound(%x: tensor<2xi64>) -> tensor<2xi64> {
  %c = arith.constant dense<-9223372036854775808> : tensor<1xi64>
  %y = tosa.maximum %x, %c : (tensor<2xi64>, tensor<1xi64>) -> tensor<2xi64>
  return %y : tensor<2xi64>
}

// CHECK-LABEL: @clamp
// CHECK-NEXT: max_val = 0x7F800000 : f32, min_val = 5.000000e-01 : f32
func.func @clamp(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = tosa.clamp %x {min_val = 0.5 : f64, max_val = 1.0e308 : f64} : (tensor<2xf64>) -> tensor<2xf64>
  return %y : tensor<2xf64>
}

// CHECK-LABEL: @call_in_a_branch
// CHECK: call @clamp({{.*}}) : (tensor<2xf32>) -> tensor<2xf32>
func.func @call_in_a_branch(%if: tensor<1xi1>, %x: tensor<2xf64>) -> tensor<2xf64> {
  %c = func.call @clamp(%x) : (tensor<2xf64>) -> tensor<2xf64>
  %y = "tosa.cond_if"(%if, %c) ({
  ^bb0(%a: tensor<2xf64>):
    %e = tosa.exp %a : (tensor<2xf64>) -> tensor<2xf64>
    tosa.yield %e : tensor<2xf64>
  }, {
  ^bb0(%a: tensor<2xf64>):
    %e = tosa.abs %a : (tensor<2xf64>) -> tensor<2xf64>
    tosa.yield %e : tensor<2xf64>
  }) : (tensor<1xi1>, tensor<2xf64>) -> tensor<2xf64>
  return %y : tensor<2xf64>
}

// CHECK-LABEL: @mask
// CHECK-NEXT: (tensor<4xi1>) -> tensor<4xi8>
// CHECK-NEXT: (tensor<4xi8>) -> tensor<4xf32>
// CHECK: tosa.equal
// CHECK-NEXT: tosa.logical_not
func.func @mask(%x: tensor<4xi1>) -> tensor<4xi1> {
  %f = tosa.cast %x : (tensor<4xi1>) -> tensor<4xf32>
  %y = tosa.cast %f : (tensor<4xf32>) -> tensor<4xi1>
  return %y : tensor<4xi1>
}

// CHECK-LABEL: @integer_clamp
// CHECK-NEXT: dense<-1> : tensor<1xi32>
// CHECK-NEXT: tosa.maximum %arg0
// CHECK-NEXT: dense<2147483647> : tensor<1xi32>
// CHECK-NEXT: tosa.minimum
func.func private @integer_clamp(%x: tensor<9xi64>) -> tensor<9xi64> {
  %y = tosa.clamp %x {min_val = -1 : i64, max_val = 9223372036854775807 : i64} : (tensor<9xi64>) -> tensor<9xi64>
  return %y : tensor<9xi64>
}

// CHECK: halves_f32: "0x040000000000003F0000C03F"
{-# dialect_resources: { builtin: { halves: "0x08000000000000000000E03F000000000000F83F" } } #-}
