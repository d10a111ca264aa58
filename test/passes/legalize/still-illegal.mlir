// RUN: tosa-py-opt %s --tosa-legalize=target=tosa-1.0 --split-input-file --verify-diagnostics | FileCheck %s

func.func private @too_large(%x: tensor<2xi64>) -> tensor<2xi64> {
  // expected-error @+1 {{this constant holds 2147483648, which does not fit i32}}
  %c = arith.constant dense<[1, 2147483648]> : tensor<2xi64>
  %y = tosa.maximum %x, %c : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  return %y : tensor<2xi64>
}

// -----

func.func private @beyond_f32() -> tensor<2xf64> {
  // expected-error @+1 {{this constant holds 1e+300, which does not fit f32}}
  %c = arith.constant dense<1.0e300> : tensor<2xf64>
  return %c : tensor<2xf64>
}

// -----

// CHECK-LABEL: @width_matters(%arg0: tensor<2xi32>) -> tensor<2xi32>
// CHECK: tosa.clz %{{.*}} : (tensor<2xi64>) -> tensor<2xi64>
func.func private @width_matters(%x: tensor<2xi64>) -> tensor<2xi64> {
  // expected-warning @+2 {{tosa.cast is still illegal: TOSA 1.0 has no i64}}
  // expected-warning @+1 {{tosa.clz is still illegal: TOSA 1.0 has no i64}}
  %y = tosa.clz %x : (tensor<2xi64>) -> tensor<2xi64>
  // expected-warning @+1 {{tosa.cast is still illegal}}
  return %y : tensor<2xi64>
}

// -----

// CHECK-LABEL: @unsigned_bound
// CHECK-NEXT: max_val = 4294967295 : ui32, min_val = 1 : ui32
func.func private @unsigned_bound(%x: tensor<2xui64>) -> tensor<2xui64> {
  // expected-warning @+1 {{TOSA 1.0 has no ui32}}
  %y = tosa.clamp %x {min_val = 1 : ui64, max_val = 18446744073709551615 : ui64} : (tensor<2xui64>) -> tensor<2xui64>
  return %y : tensor<2xui64>
}

// -----

// CHECK-LABEL: @empty() -> (tensor<0xi64>, tensor<?xi32>)
func.func private @empty() -> (tensor<0xi64>, tensor<?xi64>) {
  // expected-warning @+1 {{arith.constant is still illegal}}
  %c = arith.constant dense<> : tensor<0xi64>
  // expected-warning @+1 {{tensor.cast is still illegal}}
  %y = tensor.cast %c : tensor<0xi64> to tensor<?xi64>
  // expected-warning @+1 {{tosa.cast is still illegal}}
  return %c, %y : tensor<0xi64>, tensor<?xi64>
}

// -----

// CHECK-LABEL: @shifts
// CHECK: tosa.arithmetic_right_shift {{.*}} -> tensor<2xi32>
// CHECK: tosa.arithmetic_right_shift {{.*}} -> tensor<2xi64>
func.func private @shifts(%x: tensor<2xi64>) -> tensor<2xi64> {
  %short = arith.constant dense<31> : tensor<1xi64>
  // expected-warning @+1 {{tosa.const is still illegal}}
  %long = arith.constant dense<32> : tensor<1xi64>
  %a = tosa.arithmetic_right_shift %x, %short {round = false} : (tensor<2xi64>, tensor<1xi64>) -> tensor<2xi64>
  // expected-warning @+2 {{tosa.cast is still illegal}}
  // expected-warning @+1 {{tosa.arithmetic_right_shift is still illegal}}
  %y = tosa.arithmetic_right_shift %a, %long {round = false} : (tensor<2xi64>, tensor<1xi64>) -> tensor<2xi64>
  // expected-warning @+1 {{tosa.cast is still illegal}}
  return %y : tensor<2xi64>
}

// -----

// CHECK: @address_taken(%arg0: tensor<2xf64>) -> tensor<2xf64>
func.func private @address_taken(%x: tensor<2xf64>) -> tensor<2xf64> {
  // expected-warning @+1 {{func.constant is still illegal}}
  %f = func.constant @address_taken : (tensor<2xf64>) -> tensor<2xf64>
  return %x : tensor<2xf64>
}

// -----

// CHECK-LABEL: @captured
func.func @captured(%if: tensor<1xi1>, %x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  // expected-warning @+1 {{tosa.cond_if is still illegal: in TOSA 1.0 a region reads outer values only through its arguments}}
  %captures = "tosa.cond_if"(%if) ({
    tosa.yield %x : tensor<2xf32>
  }, {
    tosa.yield %x : tensor<2xf32>
  }) : (tensor<1xi1>) -> tensor<2xf32>
  %isolated = "tosa.cond_if"(%if, %x) ({
  ^bb0(%a: tensor<2xf32>):
    %e = tosa.exp %a : (tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %e : tensor<2xf32>
  }, {
  ^bb0(%a: tensor<2xf32>):
    tosa.yield %a : tensor<2xf32>
  }) : (tensor<1xi1>, tensor<2xf32>) -> tensor<2xf32>
  return %captures, %isolated : tensor<2xf32>, tensor<2xf32>
}

// -----

// CHECK-LABEL: @dynamic(%arg0: tensor<?xf32>) -> tensor<?xf32>
// expected-warning @+1 {{the type of @dynamic is narrowed to (tensor<?xf32>) -> tensor<?xf32>}}
func.func @dynamic(%x: tensor<?xf64>) -> tensor<?xf64> {
  // expected-warning @+1 {{tosa.abs is still illegal: TOSA 1.0 needs static shapes}}
  %a = tosa.abs %x : (tensor<?xf64>) -> tensor<?xf64>
  %y = tosa.exp %a : (tensor<?xf64>) -> tensor<?xf64>
  return %y : tensor<?xf64>
}
