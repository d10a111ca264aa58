// RUN: tosa-py-opt %s --tosa-reduce-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0
// RUN: tosa-py-opt %s --tosa-minimize-transposes -o %t && FileCheck %s < %t
// RUN: tosa-py-check %s %t --tolerance 0

// CHECK-LABEL: @elementwise_with_broadcast
// CHECK-NEXT: %[[SUB:.*]] = tosa.sub %arg0, %arg1 : (tensor<2x3x4xf32>, tensor<2x1x4xf32>) -> tensor<2x3x4xf32>
// CHECK-NEXT: return %[[SUB]]
func.func @elementwise_with_broadcast(%x: tensor<2x3x4xf32>, %y: tensor<2x1x4xf32>) -> tensor<2x3x4xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tosa.transpose %y {perms = array<i32: 2, 0, 1>} : (tensor<2x1x4xf32>) -> tensor<4x2x1xf32>
  %2 = tosa.sub %0, %1 : (tensor<4x2x3xf32>, tensor<4x2x1xf32>) -> tensor<4x2x3xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 2, 0>} : (tensor<4x2x3xf32>) -> tensor<2x3x4xf32>
  return %3 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @negate_keeps_its_zero_points
// CHECK-NEXT: %[[ZP:.*]] = "tosa.const"() <{values = dense<3> : tensor<1xi8>}>
// CHECK-NEXT: %[[NEGATED:.*]] = tosa.negate %arg0, %[[ZP]], %[[ZP]]
// CHECK-NEXT: return %[[NEGATED]]
func.func @negate_keeps_its_zero_points(%x: tensor<3x3x3xi8>) -> tensor<3x3x3xi8> {
  %zp = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<3x3x3xi8>) -> tensor<3x3x3xi8>
  %1 = tosa.negate %0, %zp, %zp : (tensor<3x3x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<3x3x3xi8>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 2, 0>} : (tensor<3x3x3xi8>) -> tensor<3x3x3xi8>
  return %2 : tensor<3x3x3xi8>
}

// CHECK-LABEL: @axes_follow
// CHECK-NEXT: tosa.reverse %arg0 {axis = 2 : i32}
// CHECK-NEXT: tosa.concat {{.*}} {axis = 0 : i32} : (tensor<3x3x3xf32>, tensor<3x3x3xf32>) -> tensor<6x3x3xf32>
// CHECK-NEXT: tosa.reduce_sum {{.*}} {axis = 1 : i32} : (tensor<6x3x3xf32>) -> tensor<6x1x3xf32>
// CHECK-NEXT: return
func.func @axes_follow(%x: tensor<3x3x3xf32>) -> tensor<6x1x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %1 = tosa.reverse %0 {axis = 0 : i32} : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %2 = tosa.concat %1, %0 {axis = 1 : i32} : (tensor<3x3x3xf32>, tensor<3x3x3xf32>) -> tensor<3x6x3xf32>
  %3 = tosa.reduce_sum %2 {axis = 2 : i32} : (tensor<3x6x3xf32>) -> tensor<3x6x1xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 2, 0>} : (tensor<3x6x1xf32>) -> tensor<6x1x3xf32>
  return %4 : tensor<6x1x3xf32>
}

// CHECK-LABEL: @slice_does_not_change_shared_shapes
// CHECK-DAG: %[[START:.*]] = tosa.const_shape {{.*}}[0, 1, 0]
// CHECK-DAG: %[[SIZE:.*]] = tosa.const_shape {{.*}}[1, 2, 3]
// CHECK-DAG: %[[NEW_START:.*]] = tosa.const_shape {{.*}}[1, 0, 0]
// CHECK-DAG: %[[NEW_SIZE:.*]] = tosa.const_shape {{.*}}[2, 3, 1]
// CHECK: tosa.slice %arg0, %[[NEW_START]], %[[NEW_SIZE]]
// CHECK-NEXT: tosa.slice %arg0, %[[START]], %[[SIZE]]
// CHECK-NEXT: return
func.func @slice_does_not_change_shared_shapes(%x: tensor<4x4x4xf32>) -> (tensor<2x3x1xf32>, tensor<1x2x3xf32>) {
  %start = tosa.const_shape {values = dense<[0, 1, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %size = tosa.const_shape {values = dense<[1, 2, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<4x4x4xf32>) -> tensor<4x4x4xf32>
  %1 = tosa.slice %0, %start, %size : (tensor<4x4x4xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x2x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 2, 0>} : (tensor<1x2x3xf32>) -> tensor<2x3x1xf32>
  %3 = tosa.slice %x, %start, %size : (tensor<4x4x4xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x2x3xf32>
  return %2, %3 : tensor<2x3x1xf32>, tensor<1x2x3xf32>
}

// CHECK-LABEL: @padding_moves_in_pairs_and_multiples_singly
// CHECK: %[[PADDING:.*]] = tosa.const_shape {{.*}}[0, 3, 0, 0, 1, 2]
// CHECK-NEXT: %[[PADDED:.*]] = tosa.pad %arg0, %[[PADDING]]
// CHECK-NEXT: %[[MULTIPLES:.*]] = tosa.const_shape {{.*}}[1, 2, 1]
// CHECK-NEXT: %[[TILED:.*]] = tosa.tile %[[PADDED]], %[[MULTIPLES]]
// CHECK-NEXT: return %[[TILED]]
func.func @padding_moves_in_pairs_and_multiples_singly(%x: tensor<2x2x2xf32>) -> tensor<5x4x5xf32> {
  %padding = tosa.const_shape {values = dense<[1, 2, 0, 3, 0, 0]> : tensor<6xindex>} : () -> !tosa.shape<6>
  %multiples = tosa.const_shape {values = dense<[1, 1, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %fill = "tosa.const"() <{values = dense<7.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = tosa.pad %0, %padding, %fill : (tensor<2x2x2xf32>, !tosa.shape<6>, tensor<1xf32>) -> tensor<5x5x2xf32>
  %2 = tosa.tile %1, %multiples : (tensor<5x5x2xf32>, !tosa.shape<3>) -> tensor<5x5x4xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 2, 0>} : (tensor<5x5x4xf32>) -> tensor<5x4x5xf32>
  return %3 : tensor<5x4x5xf32>
}

// CHECK-LABEL: @per_channel_rescale_with_channels_last
// CHECK: %[[RESCALED:.*]] = tosa.rescale %arg0
// CHECK-NEXT: return %[[RESCALED]]
func.func @per_channel_rescale_with_channels_last(%x: tensor<2x2x2xi8>) -> tensor<2x2x2xi8> {
  %zp = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %multiplier = "tosa.const"() <{values = dense<1073741824> : tensor<2xi32>}> : () -> tensor<2xi32>
  %shift = "tosa.const"() <{values = dense<[30, 32]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0, 2>} : (tensor<2x2x2xi8>) -> tensor<2x2x2xi8>
  %1 = tosa.rescale %0, %multiplier, %shift, %zp, %zp {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<2x2x2xi8>, tensor<2xi32>, tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2x2xi8>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0, 2>} : (tensor<2x2x2xi8>) -> tensor<2x2x2xi8>
  return %2 : tensor<2x2x2xi8>
}

// CHECK-LABEL: @per_channel_rescale_whose_channels_would_move
// CHECK: %[[MOVED:.*]] = tosa.transpose %arg0
// CHECK-NEXT: %[[RESCALED:.*]] = tosa.rescale %[[MOVED]]
// CHECK-NEXT: tosa.transpose %[[RESCALED]]
func.func @per_channel_rescale_whose_channels_would_move(%x: tensor<2x2xi8>) -> tensor<2x2xi8> {
  %zp = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %multiplier = "tosa.const"() <{values = dense<1073741824> : tensor<2xi32>}> : () -> tensor<2xi32>
  %shift = "tosa.const"() <{values = dense<[30, 32]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  %1 = tosa.rescale %0, %multiplier, %shift, %zp, %zp {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<2x2xi8>, tensor<2xi32>, tensor<2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2xi8>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  return %2 : tensor<2x2xi8>
}

// CHECK-LABEL: @quantized_dimension_follows
// CHECK-NEXT: quant.qcast %arg0 : tensor<2x2x2xf32> to tensor<2x2x2x!quant.uniform<i8:f32:2,
// CHECK-NEXT: quant.dcast
// CHECK-NEXT: return
!per_axis = tensor<2x2x2x!quant.uniform<i8:f32:0, {0.5, 0.01}>>
func.func @quantized_dimension_follows(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = quant.qcast %0 : tensor<2x2x2xf32> to !per_axis
  %2 = quant.dcast %1 : !per_axis to tensor<2x2x2xf32>
  %3 = tosa.transpose %2 {perms = array<i32: 1, 2, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %3 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @dynamic_dims_are_permuted
// CHECK-NEXT: tosa.reverse %arg0 {axis = 2 : i32} : (tensor<?x3x?xf32>) -> tensor<?x3x?xf32>
// CHECK-NEXT: return
func.func @dynamic_dims_are_permuted(%x: tensor<?x3x?xf32>) -> tensor<?x3x?xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<?x3x?xf32>) -> tensor<?x?x3xf32>
  %1 = tosa.reverse %0 {axis = 0 : i32} : (tensor<?x?x3xf32>) -> tensor<?x?x3xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 2, 0>} : (tensor<?x?x3xf32>) -> tensor<?x3x?xf32>
  return %2 : tensor<?x3x?xf32>
}

// CHECK-LABEL: @declared_dims_may_disagree_inside
// CHECK-NEXT: tosa.abs %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT: return
func.func @declared_dims_may_disagree_inside(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x3xf32>) -> tensor<?x2xf32>
  %1 = tosa.abs %0 : (tensor<?x2xf32>) -> tensor<3x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}
