// RUN: tosa-py-opt %s --load-pass-plugin=%examples/fuse_pad.py --fuse-pads -o %t
// RUN: FileCheck %s < %t
// RUN: tosa-py-check %s %t

// CHECK-LABEL: @zeros_from_a_resource
// CHECK-NOT: tosa.pad
// CHECK: tosa.conv2d %arg0, {{.*}} pad = array<i64: 2, 0, 0, 3>
func.func @zeros_from_a_resource(%x: tensor<1x3x3x1xf32>, %w: tensor<1x2x2x1xf32>, %b: tensor<1xf32>) -> tensor<1x4x5x1xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %fill = "tosa.const"() <{values = dense_resource<zero> : tensor<1xf32>}> : () -> tensor<1xf32>
  %padding = tosa.const_shape {values = dense<[0, 0, 1, 0, 0, 2, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %wide = tosa.pad %x, %padding, %fill : (tensor<1x3x3x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x5x1xf32>
  %y = tosa.conv2d %wide, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 1, 1>} : (tensor<1x4x5x1xf32>, tensor<1x2x2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x5x1xf32>
  return %y : tensor<1x4x5x1xf32>
}

// CHECK-LABEL: @ones_stay
// CHECK: %[[WIDE:.*]] = tosa.pad
// CHECK: tosa.conv2d %[[WIDE]], {{.*}} pad = array<i64: 1, 0, 0, 1>
func.func @ones_stay(%x: tensor<1x3x3x1xf32>, %w: tensor<1x2x2x1xf32>, %b: tensor<1xf32>) -> tensor<1x4x5x1xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %fill = "tosa.const"() <{values = dense<1.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %padding = tosa.const_shape {values = dense<[0, 0, 1, 0, 0, 2, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %wide = tosa.pad %x, %padding, %fill : (tensor<1x3x3x1xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x5x1xf32>
  %y = tosa.conv2d %wide, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 1, 1>} : (tensor<1x4x5x1xf32>, tensor<1x2x2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x5x1xf32>
  return %y : tensor<1x4x5x1xf32>
}

{-# dialect_resources: {builtin: {zero: "0x0400000000000000"}} #-}
