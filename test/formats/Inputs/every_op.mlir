!f = tensor<1x4x4x2xf32>
!i = tensor<1x4x4x2xi32>
!b = tensor<1x4x4x2xi1>
!z = tensor<1xf32>
!m = tensor<1x4x4xf32>
!block = tensor<1x4x32xf8E4M3FN>
!scale = tensor<1x4x1xf8E8M0FNU>

tosa.variable @state = dense<1.5> : tensor<2x3xf32>
tosa.variable @empty : tensor<2xi32>

func.func @tensor_ops(%x: !f, %m: !m, %volume: tensor<1x4x4x4x2xf32>, %bias: tensor<2xf32>, %w: tensor<2x1x1x2xf32>, %dw: tensor<1x1x2x1xf32>, %w3: tensor<2x1x1x1x2xf32>) {
  %z = "tosa.const"() <{values = dense<0.0> : !z}> : () -> !z
  %0 = tosa.argmax %m {axis = 1 : i32} : (!m) -> tensor<1x4xi32>
  %1 = tosa.argmax %m {axis = 2 : i32, nan_mode = IGNORE} : (!m) -> tensor<1x4xi32>
  %2 = tosa.avg_pool2d %x, %z, %z {acc_type = f32, kernel = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (!f, !z, !z) -> !f
  %3 = tosa.max_pool2d %x {kernel = array<i64: 2, 1>, nan_mode = IGNORE, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (!f) -> !f
  %4 = tosa.conv2d %x, %w, %bias, %z, %z {acc_type = f32, dilation = array<i64: 1, 2>, local_bound = true, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!f, tensor<2x1x1x2xf32>, tensor<2xf32>, !z, !z) -> !f
  %5 = tosa.depthwise_conv2d %x, %dw, %bias, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!f, tensor<1x1x2x1xf32>, tensor<2xf32>, !z, !z) -> !f
  %6 = tosa.conv3d %volume, %w3, %bias, %z, %z {acc_type = f32, dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>} : (tensor<1x4x4x4x2xf32>, tensor<2x1x1x1x2xf32>, tensor<2xf32>, !z, !z) -> tensor<1x4x4x4x2xf32>
  %7 = tosa.transpose_conv2d %x, %w, %bias, %z, %z {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!f, tensor<2x1x1x2xf32>, tensor<2xf32>, !z, !z) -> !f
  %8:2 = tosa.fft2d %m, %m {inverse = true, local_bound = true} : (!m, !m) -> (!m, !m)
  %9:2 = tosa.rfft2d %m : (!m) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
  %10 = tosa.matmul %8#0, %8#1, %z, %z : (!m, !m, !z, !z) -> !m
  return
}

func.func @float_ops(%x: !f, %b: !b) {
  %z = "tosa.const"() <{values = dense<0.0> : !z}> : () -> !z
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.clamp %x {max_val = 0x7F800000 : f32, min_val = -1.5e-3 : f32, nan_mode = IGNORE} : (!f) -> !f
  %1 = tosa.erf %x : (!f) -> !f
  %2 = tosa.sigmoid %x : (!f) -> !f
  %3 = tosa.tanh %x : (!f) -> !f
  %4 = tosa.add %x, %x {user.note = "axis(3) } // kept"} : (!f, !f) -> !f
  %5 = tosa.sub %x, %x : (!f, !f) -> !f
  %6 = tosa.mul %x, %x, %shift : (!f, !f, tensor<1xi8>) -> !f
  %7 = tosa.maximum %x, %x {nan_mode = IGNORE} : (!f, !f) -> !f
  %8 = tosa.minimum %x, %x : (!f, !f) -> !f
  %9 = tosa.pow %x, %x : (!f, !f) -> !f
  %10 = tosa.abs %x : (!f) -> !f
  %11 = tosa.ceil %x : (!f) -> !f
  %12 = tosa.cos %x : (!f) -> !f
  %13 = tosa.exp %x : (!f) -> !f
  %14 = tosa.floor %x : (!f) -> !f
  %15 = tosa.log %x : (!f) -> !f
  %16 = tosa.negate %x, %z, %z : (!f, !z, !z) -> !f
  %17 = tosa.reciprocal %x : (!f) -> !f
  %18 = tosa.rsqrt %x : (!f) -> !f
  %19 = tosa.sin %x : (!f) -> !f
  %20 = tosa.select %b, %x, %x : (!b, !f, !f) -> !f
  %21 = tosa.equal %x, %x : (!f, !f) -> !b
  %22 = tosa.greater %x, %x : (!f, !f) -> !b
  %23 = tosa.greater_equal %x, %x : (!f, !f) -> !b
  %24 = tosa.cast %x : (!f) -> !i
  %25 = tosa.identity %x : (!f) -> !f
  %26 = tosa.reduce_max %x {axis = 3 : i32, nan_mode = IGNORE} : (!f) -> tensor<1x4x4x1xf32>
  %27 = tosa.reduce_min %x {axis = 3 : i32} : (!f) -> tensor<1x4x4x1xf32>
  %28 = tosa.reduce_product %x {axis = 3 : i32} : (!f) -> tensor<1x4x4x1xf32>
  %29 = tosa.reduce_sum %x {axis = 3 : i32, user.flag, user.list = [1, {a = 2}]} : (!f) -> tensor<1x4x4x1xf32>
  return
}

func.func @integer_ops(%i: !i, %b: !b, %bytes: tensor<4xi8>, %table: tensor<256xi8>, %n: i32, %s: i8) {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.arithmetic_right_shift %i, %i {round = true} : (!i, !i) -> !i
  %1 = tosa.bitwise_and %i, %i : (!i, !i) -> !i
  %2 = tosa.bitwise_or %i, %i : (!i, !i) -> !i
  %3 = tosa.bitwise_xor %i, %i : (!i, !i) -> !i
  %4 = tosa.bitwise_not %i : (!i) -> !i
  %5 = tosa.intdiv %i, %i : (!i, !i) -> !i
  %6 = tosa.logical_left_shift %i, %i : (!i, !i) -> !i
  %7 = tosa.logical_right_shift %i, %i : (!i, !i) -> !i
  %8 = tosa.clz %i : (!i) -> !i
  %9 = tosa.logical_and %b, %b : (!b, !b) -> !b
  %10 = tosa.logical_or %b, %b : (!b, !b) -> !b
  %11 = tosa.logical_xor %b, %b : (!b, !b) -> !b
  %12 = tosa.logical_not %b : (!b) -> !b
  %13 = tosa.reduce_all %b {axis = 3 : i32} : (!b) -> tensor<1x4x4x1xi1>
  %14 = tosa.reduce_any %b {axis = 3 : i32} : (!b) -> tensor<1x4x4x1xi1>
  %15 = tosa.table %bytes, %table : (tensor<4xi8>, tensor<256xi8>) -> tensor<4xi8>
  %16 = tosa.clamp %bytes {max_val = 100 : i8, min_val = -3 : i8} : (tensor<4xi8>) -> tensor<4xi8>
  %17 = tosa.rescale %bytes, %one, %shift, %shift, %shift {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = DOUBLE_ROUND, scale32 = true} : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  %18 = tosa.apply_scale %n, %n, %s {rounding_mode = SINGLE_ROUND} : (i32, i32, i8) -> i32
  return
}

func.func @layout_ops(%x: !f, %m: !m, %indices: tensor<1x4xi32>) {
  %z = "tosa.const"() <{values = dense_resource<zero> : !z}> : () -> !z
  %ones = tosa.const_shape {values = dense<1> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zeros = tosa.const_shape {values = dense<0> : tensor<4xindex>} : () -> !tosa.shape<4>
  %pair = tosa.const_shape {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %flat = tosa.const_shape {values = dense<[2, 16]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %padding = tosa.const_shape {values = dense<0> : tensor<8xindex>} : () -> !tosa.shape<8>
  %0 = tosa.concat %x, %x {axis = 0 : i32} : (!f, !f) -> tensor<2x4x4x2xf32>
  %1 = tosa.pad %x, %padding, %z : (!f, !tosa.shape<8>, !z) -> !f
  %2 = tosa.reshape %x, %flat : (!f, !tosa.shape<2>) -> tensor<2x16xf32>
  %3 = tosa.reverse %x {axis = 1 : i32} : (!f) -> !f
  %4 = tosa.slice %x, %zeros, %ones : (!f, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x1x1xf32>
  %5 = tosa.tile %x, %ones : (!f, !tosa.shape<4>) -> !f
  %6 = tosa.transpose %x {perms = array<i32: 0, 3, 1, 2>} : (!f) -> tensor<1x2x4x4xf32>
  %7 = tosa.gather %m, %indices : (!m, tensor<1x4xi32>) -> !m
  %8 = tosa.scatter %m, %indices, %m : (!m, tensor<1x4xi32>, !m) -> !m
  %9 = tosa.resize %x, %ones, %pair, %pair {mode = BILINEAR} : (!f, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> !f
  %10 = tosa.custom %x {domain_name = "a) b", implementation_attrs = "{\22k\22: 1}", operator_name = "op"} : (!f) -> !f
  tosa.custom {domain_name = "d", implementation_attrs = "", operator_name = "no_operands"} : () -> ()
  return
}

func.func @shape_ops(%x: !f, %at: tensor<1xi32>) {
  %s = tosa.dim %x {axis = 1 : i32} : (!f) -> !tosa.shape<1>
  %0 = tosa.add_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %1 = tosa.sub_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %2 = tosa.mul_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %3 = tosa.div_ceil_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %4 = tosa.div_floor_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %5 = tosa.mod_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %6 = tosa.max_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %7 = tosa.min_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %8 = tosa.exp2_shape %s : (!tosa.shape<1>) -> !tosa.shape<1>
  %9 = tosa.log2_ceil_shape %s : (!tosa.shape<1>) -> !tosa.shape<1>
  %10 = tosa.log2_floor_shape %s : (!tosa.shape<1>) -> !tosa.shape<1>
  %11 = tosa.concat_shape %s, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %12 = tosa.slice_shape %11, %at, %at : (!tosa.shape<2>, tensor<1xi32>, tensor<1xi32>) -> !tosa.shape<1>
  return
}

func.func @block_scaled_ops(%x: tensor<1x4x32xf32>) {
  %0:2 = tosa.cast_to_block_scaled %x {block_size = BLOCK_SIZE_32} : (tensor<1x4x32xf32>) -> (!block, !scale)
  %1 = tosa.cast_from_block_scaled %0#0, %0#1 {block_size = BLOCK_SIZE_32} : (!block, !scale) -> tensor<1x4x32xf32>
  %2 = tosa.matmul_t_block_scaled %0#0, %0#1, %0#0, %0#1 {block_size = BLOCK_SIZE_32} : (!block, !scale, !block, !scale) -> !m
  return
}

func.func @control_flow(%x: !f, %go: tensor<i1>) {
  %0 = tosa.variable_read @state : tensor<2x3xf32>
  tosa.variable_write @state, %0 : tensor<2x3xf32>
  %1 = tosa.cond_if %go (%a = %x) : tensor<i1> (!f) -> !f {
  ^bb0(%a: !f):
    %2 = tosa.reverse %a {axis = 2 : i32} : (!f) -> !f
    tosa.yield %2 : !f
  } else {
  ^bb0(%a: !f):
    tosa.yield %a : !f
  }
  %3 = tosa.cond_if %go : tensor<i1> -> !f {
    tosa.yield %x : !f
  } else {
    tosa.yield %1 : !f
  }
  %4:2 = tosa.while_loop (%a = %x, %again = %go) : (!f, tensor<i1>) -> (!f, tensor<i1>) {
    tosa.yield %again : tensor<i1>
  } do {
  ^bb0(%a: !f, %again: tensor<i1>):
    %5 = tosa.logical_not %again : (tensor<i1>) -> tensor<i1>
    tosa.yield %a, %5 : !f, tensor<i1>
  }
  return
}

{-#
  dialect_resources: { builtin: { zero: "0x0400000000000000" } }
#-}
