module {
  tosa.variable @state = dense<1.500000e+00> : tensor<2x3xf32>
  tosa.variable @empty : tensor<2xi32>
  func.func @tensor_ops(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<1x4x4xf32>, %arg2: tensor<1x4x4x4x2xf32>, %arg3: tensor<2xf32>, %arg4: tensor<2x1x1x2xf32>, %arg5: tensor<1x1x2x1xf32>, %arg6: tensor<2x1x1x1x2xf32>) {
    %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %1 = tosa.argmax %arg1 {axis = 1 : i32} : (tensor<1x4x4xf32>) -> tensor<1x4xi32>
    %2 = tosa.argmax %arg1 {axis = 2 : i32, nan_mode = "IGNORE"} : (tensor<1x4x4xf32>) -> tensor<1x4xi32>
    %3 = tosa.avg_pool2d %arg0, %0, %0 {acc_type = f32, kernel = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %4 = tosa.max_pool2d %arg0 {kernel = array<i64: 2, 1>, nan_mode = "IGNORE", pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %5 = tosa.conv2d %arg0, %arg4, %arg3, %0, %0 {acc_type = f32, dilation = array<i64: 1, 2>, local_bound = true, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %6 = tosa.depthwise_conv2d %arg0, %arg5, %arg3, %0, %0 {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>, tensor<1x1x2x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %7 = tosa.conv3d %arg2, %arg6, %arg3, %0, %0 {acc_type = f32, dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>} : (tensor<1x4x4x4x2xf32>, tensor<2x1x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x4x2xf32>
    %8 = tosa.transpose_conv2d %arg0, %arg4, %arg3, %0, %0 {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %output_real, %output_imag = tosa.fft2d %arg1, %arg1 {inverse = true, local_bound = true} : (tensor<1x4x4xf32>, tensor<1x4x4xf32>) -> (tensor<1x4x4xf32>, tensor<1x4x4xf32>)
    %output_real_0, %output_imag_1 = tosa.rfft2d %arg1 : (tensor<1x4x4xf32>) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
    %9 = tosa.matmul %output_real, %output_imag, %0, %0 : (tensor<1x4x4xf32>, tensor<1x4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4xf32>
    return
  }
  func.func @float_ops(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<1x4x4x2xi1>) {
    %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %1 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %2 = tosa.clamp %arg0 {max_val = 0x7F800000 : f32, min_val = -1.500000e-03 : f32, nan_mode = "IGNORE"} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %3 = tosa.erf %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %4 = tosa.sigmoid %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %5 = tosa.tanh %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %6 = tosa.add %arg0, %arg0 {user.note = "axis(3) } // kept"} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %7 = tosa.sub %arg0, %arg0 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %8 = tosa.mul %arg0, %arg0, %1 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>, tensor<1xi8>) -> tensor<1x4x4x2xf32>
    %9 = tosa.maximum %arg0, %arg0 {nan_mode = "IGNORE"} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %10 = tosa.minimum %arg0, %arg0 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %11 = tosa.pow %arg0, %arg0 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %12 = tosa.abs %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %13 = tosa.ceil %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %14 = tosa.cos %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %15 = tosa.exp %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %16 = tosa.floor %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %17 = tosa.log %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %18 = tosa.negate %arg0, %0, %0 : (tensor<1x4x4x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %19 = tosa.reciprocal %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %20 = tosa.rsqrt %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %21 = tosa.sin %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %22 = tosa.select %arg1, %arg0, %arg0 : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %23 = tosa.equal %arg0, %arg0 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
    %24 = tosa.greater %arg0, %arg0 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
    %25 = tosa.greater_equal %arg0, %arg0 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
    %26 = tosa.cast %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi32>
    %27 = tosa.identity %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %28 = tosa.reduce_max %arg0 {axis = 3 : i32, nan_mode = "IGNORE"} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    %29 = tosa.reduce_min %arg0 {axis = 3 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    %30 = tosa.reduce_product %arg0 {axis = 3 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    %31 = tosa.reduce_sum %arg0 {axis = 3 : i32, user.flag, user.list = [1, {a = 2 : i64}]} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    return
  }
  func.func @integer_ops(%arg0: tensor<1x4x4x2xi32>, %arg1: tensor<1x4x4x2xi1>, %arg2: tensor<4xi8>, %arg3: tensor<256xi8>, %arg4: i32, %arg5: i8) {
    %0 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
    %1 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
    %2 = tosa.arithmetic_right_shift %arg0, %arg0 {round = true} : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %3 = tosa.bitwise_and %arg0, %arg0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %4 = tosa.bitwise_or %arg0, %arg0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %5 = tosa.bitwise_xor %arg0, %arg0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %6 = tosa.bitwise_not %arg0 : (tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %7 = tosa.intdiv %arg0, %arg0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %8 = tosa.logical_left_shift %arg0, %arg0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %9 = tosa.logical_right_shift %arg0, %arg0 : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %10 = tosa.clz %arg0 : (tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %11 = tosa.logical_and %arg1, %arg1 : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %12 = tosa.logical_or %arg1, %arg1 : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %13 = tosa.logical_xor %arg1, %arg1 : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %14 = tosa.logical_not %arg1 : (tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %15 = tosa.reduce_all %arg1 {axis = 3 : i32} : (tensor<1x4x4x2xi1>) -> tensor<1x4x4x1xi1>
    %16 = tosa.reduce_any %arg1 {axis = 3 : i32} : (tensor<1x4x4x2xi1>) -> tensor<1x4x4x1xi1>
    %17 = tosa.table %arg2, %arg3 : (tensor<4xi8>, tensor<256xi8>) -> tensor<4xi8>
    %18 = tosa.clamp %arg2 {max_val = 100 : i8, min_val = -3 : i8} : (tensor<4xi8>) -> tensor<4xi8>
    %19 = tosa.rescale %arg2, %0, %1, %1, %1 {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = "DOUBLE_ROUND", scale32 = true} : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
    %20 = tosa.apply_scale %arg4, %arg4, %arg5 {rounding_mode = "SINGLE_ROUND"} : (i32, i32, i8) -> i32
    return
  }
  func.func @layout_ops(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<1x4x4xf32>, %arg2: tensor<1x4xi32>) {
    %0 = "tosa.const"() <{values = dense_resource<zero> : tensor<1xf32>}> : () -> tensor<1xf32>
    %1 = tosa.const_shape  {values = dense<1> : tensor<4xindex>} : () -> !tosa.shape<4>
    %2 = tosa.const_shape  {values = dense<0> : tensor<4xindex>} : () -> !tosa.shape<4>
    %3 = tosa.const_shape  {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
    %4 = tosa.const_shape  {values = dense<[2, 16]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %5 = tosa.const_shape  {values = dense<0> : tensor<8xindex>} : () -> !tosa.shape<8>
    %6 = tosa.concat %arg0, %arg0 {axis = 0 : i32} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<2x4x4x2xf32>
    %7 = tosa.pad %arg0, %5, %0 : (tensor<1x4x4x2xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %8 = tosa.reshape %arg0, %4 : (tensor<1x4x4x2xf32>, !tosa.shape<2>) -> tensor<2x16xf32>
    %9 = tosa.reverse %arg0 {axis = 1 : i32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %10 = tosa.slice %arg0, %2, %1 : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x1x1xf32>
    %11 = tosa.tile %arg0, %1 : (tensor<1x4x4x2xf32>, !tosa.shape<4>) -> tensor<1x4x4x2xf32>
    %12 = tosa.transpose %arg0 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32>
    %13 = tosa.gather %arg1, %arg2 : (tensor<1x4x4xf32>, tensor<1x4xi32>) -> tensor<1x4x4xf32>
    %14 = tosa.scatter %arg1, %arg2, %arg1 : (tensor<1x4x4xf32>, tensor<1x4xi32>, tensor<1x4x4xf32>) -> tensor<1x4x4xf32>
    %15 = tosa.resize %arg0, %1, %3, %3 {mode = "BILINEAR"} : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x2xf32>
    %16 = tosa.custom %arg0 {domain_name = "a) b", implementation_attrs = "{\22k\22: 1}", operator_name = "op"} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    tosa.custom  {domain_name = "d", implementation_attrs = "", operator_name = "no_operands"} : () -> ()
    return
  }
  func.func @control_flow(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<i1>) {
    %0 = tosa.variable_read @state : tensor<2x3xf32>
    tosa.variable_write @state, %0 : tensor<2x3xf32>
    %1 = tosa.identity %arg0 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %2 = tosa.cond_if %arg1 -> (tensor<1x4x4x2xf32>) {
      tosa.yield %arg0 : tensor<1x4x4x2xf32>
    } else {
      tosa.yield %1 : tensor<1x4x4x2xf32>
    }
    %3:2 = tosa.while_loop (%arg2 = %arg0, %arg3 = %arg1) : (tensor<1x4x4x2xf32>, tensor<i1>) -> (tensor<1x4x4x2xf32>, tensor<i1>) {
      tosa.yield %arg3 : tensor<i1>
    } do {
    ^bb0(%arg2: tensor<1x4x4x2xf32>, %arg3: tensor<i1>):
      %4 = tosa.logical_not %arg3 : (tensor<i1>) -> tensor<i1>
      tosa.yield %arg2, %4 : tensor<1x4x4x2xf32>, tensor<i1>
    }
    return
  }
}

{-#
  dialect_resources: {
    builtin: {
      zero: "0x0400000000000000"
    }
  }
#-}

