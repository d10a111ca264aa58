// RUN: tosa-py-opt %s --tosa-tune=target=ethos-u85 -o %t && FileCheck %s --check-prefixes=CHECK,U85 < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-tune=target=ethos-u55 -o %t && FileCheck %s --check-prefixes=CHECK,U55 < %t
// RUN: tosa-py-check %s %t
// RUN: tosa-py-opt %s --tosa-tune=target=%S/Inputs/fast-copies.toml -o %t && FileCheck %s --check-prefixes=CHECK,COPIES < %t
// RUN: tosa-py-check %s %t

// CHECK-LABEL: @a_rescale_goes_into_an_add_only_where_that_is_cheaper
// U85: %[[SUM:.*]] = tosa.add {{.*}} -> tensor<4x8xi32>
// U85: tosa.rescale %[[SUM]], {{.*}} -> tensor<4x8xi8>
// U55: tosa.add
// COPIES-NOT: tosa.add
// COPIES: %[[ALONE:.*]] = tosa.rescale %arg0, {{.*}} -> tensor<4x8xi8>
// COPIES-NEXT: return %[[ALONE]]
func.func @a_rescale_goes_into_an_add_only_where_that_is_cheaper(%x: tensor<4x8xi8>) -> tensor<4x8xi8> {
  %y_m = "tosa.const"() <{values = dense<1500000000> : tensor<1xi32>}> : () -> tensor<1xi32>
  %y_s = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y_i = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y_o = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.rescale %x, %y_m, %y_s, %y_i, %y_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<4x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4x8xi8>
  return %y : tensor<4x8xi8>
}

// CHECK-LABEL: @a_rescale_of_i32_stays_where_no_add_takes_it_in
// U85: tosa.add %arg0
// U55: tosa.rescale %arg0
// COPIES: tosa.rescale %arg0
func.func @a_rescale_of_i32_stays_where_no_add_takes_it_in(%x: tensor<4x8xi32>) -> tensor<4x8xi8> {
  %y_m = "tosa.const"() <{values = dense<1500000000> : tensor<1xi32>}> : () -> tensor<1xi32>
  %y_s = "tosa.const"() <{values = dense<33> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y_i = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %y_o = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.rescale %x, %y_m, %y_s, %y_i, %y_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<4x8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<4x8xi8>
  return %y : tensor<4x8xi8>
}

// CHECK-LABEL: @an_add_writes_a_part_of_a_concat_if_it_is_faster_than_a_copy
// U85-COUNT-2: tosa.add
// U85: tosa.concat %{{[0-9]+}}, %{{[0-9]+}}
// U55-NEXT: tosa.concat %arg0, %arg1
// COPIES-NEXT: tosa.concat %arg0, %arg1
func.func @an_add_writes_a_part_of_a_concat_if_it_is_faster_than_a_copy(%x: tensor<4x8xi8>, %y: tensor<4x3xi8>) -> tensor<4x11xi8> {
  %0 = tosa.concat %x, %y {axis = 1 : i32} : (tensor<4x8xi8>, tensor<4x3xi8>) -> tensor<4x11xi8>
  return %0 : tensor<4x11xi8>
}

// CHECK-LABEL: @a_constant_that_fits_i8_is_stored_so
// CHECK: %[[SMALL:.*]] = "tosa.const"() <{values = dense<{{\[\[}}3, -100]]> : tensor<1x2xi8>
// CHECK: %[[WIDE:.*]] = tosa.rescale %[[SMALL]]
// CHECK: tosa.add %{{.*}}, %[[WIDE]]
func.func @a_constant_that_fits_i8_is_stored_so(%x: tensor<4x2xi8>) -> tensor<4x2xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<4x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<4x2xi32>
  %c = "tosa.const"() <{values = dense<[[3, -100]]> : tensor<1x2xi32>}> : () -> tensor<1x2xi32>
  %0 = tosa.add %w, %c : (tensor<4x2xi32>, tensor<1x2xi32>) -> tensor<4x2xi32>
  return %0 : tensor<4x2xi32>
}

// CHECK-LABEL: @a_larger_constant_stays
// CHECK: %[[LARGE:.*]] = "tosa.const"() <{values = dense<{{\[\[}}3, 200]]> : tensor<1x2xi32>
// CHECK: tosa.add %{{.*}}, %[[LARGE]]
func.func @a_larger_constant_stays(%x: tensor<4x2xi8>) -> tensor<4x2xi32> {
  %w_m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w_s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_i = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_o = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = tosa.rescale %x, %w_m, %w_s, %w_i, %w_o {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<4x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<4x2xi32>
  %c = "tosa.const"() <{values = dense<[[3, 200]]> : tensor<1x2xi32>}> : () -> tensor<1x2xi32>
  %0 = tosa.add %w, %c : (tensor<4x2xi32>, tensor<1x2xi32>) -> tensor<4x2xi32>
  return %0 : tensor<4x2xi32>
}
