// RUN: tosa-py-opt %s --tosa-simplify -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t

// CHECK-LABEL: @small_after_many_larger_values(
// CHECK-NEXT: %[[C:.*]] = "tosa.const"{{.*}} -> tensor<4x1xf32>
// CHECK-NEXT: tosa.add %arg0, %[[C]]
func.func @small_after_many_larger_values(%x: tensor<4x1xf32>) -> tensor<4x1xf32> {
  %column = "tosa.const"() <{values = dense<[[0.5], [1.0], [1.5], [2.0]]> : tensor<4x1xf32>}> : () -> tensor<4x1xf32>
  %row = "tosa.const"() <{values = dense<[[0.0, 0.1, 0.2, 0.3, 0.4, 0.5]]> : tensor<1x6xf32>}> : () -> tensor<1x6xf32>
  %0 = tosa.add %column, %row : (tensor<4x1xf32>, tensor<1x6xf32>) -> tensor<4x6xf32>
  %1 = tosa.sin %0 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %2 = tosa.sin %1 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %3 = tosa.sin %2 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %4 = tosa.sin %3 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %5 = tosa.sin %4 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %6 = tosa.sin %5 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %7 = tosa.sin %6 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %8 = tosa.sin %7 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %9 = tosa.sin %8 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %10 = tosa.sin %9 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %11 = tosa.sin %10 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %12 = tosa.sin %11 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %13 = tosa.sin %12 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %14 = tosa.sin %13 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %15 = tosa.sin %14 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %16 = tosa.sin %15 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %17 = tosa.sin %16 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %18 = tosa.reduce_max %17 {axis = 1 : i32} : (tensor<4x6xf32>) -> tensor<4x1xf32>
  %sum = tosa.add %x, %18 : (tensor<4x1xf32>, tensor<4x1xf32>) -> tensor<4x1xf32>
  return %sum : tensor<4x1xf32>
}

// CHECK-LABEL: @not_if_it_ends_larger_than_its_constants(
// CHECK-COUNT-17: tosa.sin
func.func @not_if_it_ends_larger_than_its_constants(%x: tensor<4x1xf32>) -> tensor<4x6xf32> {
  %column = "tosa.const"() <{values = dense<[[0.5], [1.0], [1.5], [2.0]]> : tensor<4x1xf32>}> : () -> tensor<4x1xf32>
  %row = "tosa.const"() <{values = dense<[[0.0, 0.1, 0.2, 0.3, 0.4, 0.5]]> : tensor<1x6xf32>}> : () -> tensor<1x6xf32>
  %0 = tosa.add %column, %row : (tensor<4x1xf32>, tensor<1x6xf32>) -> tensor<4x6xf32>
  %1 = tosa.sin %0 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %2 = tosa.sin %1 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %3 = tosa.sin %2 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %4 = tosa.sin %3 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %5 = tosa.sin %4 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %6 = tosa.sin %5 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %7 = tosa.sin %6 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %8 = tosa.sin %7 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %9 = tosa.sin %8 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %10 = tosa.sin %9 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %11 = tosa.sin %10 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %12 = tosa.sin %11 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %13 = tosa.sin %12 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %14 = tosa.sin %13 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %15 = tosa.sin %14 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %16 = tosa.sin %15 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %17 = tosa.sin %16 : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %sum = tosa.add %x, %17 : (tensor<4x1xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  return %sum : tensor<4x6xf32>
}
