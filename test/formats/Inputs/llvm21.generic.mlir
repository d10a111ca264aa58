"builtin.module"() ({
  "tosa.variable"() <{initial_value = dense<1.500000e+00> : tensor<2x3xf32>, name = "state", type = f32, var_shape = dense<[2, 3]> : tensor<2xindex>}> : () -> ()
  "tosa.variable"() <{name = "empty", type = i32, var_shape = dense<2> : tensor<1xindex>}> : () -> ()
  "func.func"() <{function_type = (tensor<1x4x4x2xf32>, tensor<1x4x4xf32>, tensor<1x4x4x4x2xf32>, tensor<2xf32>, tensor<2x1x1x2xf32>, tensor<1x1x2x1xf32>, tensor<2x1x1x1x2xf32>) -> (), sym_name = "tensor_ops"}> ({
  ^bb0(%arg17: tensor<1x4x4x2xf32>, %arg18: tensor<1x4x4xf32>, %arg19: tensor<1x4x4x4x2xf32>, %arg20: tensor<2xf32>, %arg21: tensor<2x1x1x2xf32>, %arg22: tensor<1x1x2x1xf32>, %arg23: tensor<2x1x1x1x2xf32>):
    %75 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %76 = "tosa.argmax"(%arg18) <{axis = 1 : i32, nan_mode = "PROPAGATE"}> : (tensor<1x4x4xf32>) -> tensor<1x4xi32>
    %77 = "tosa.argmax"(%arg18) <{axis = 2 : i32, nan_mode = "IGNORE"}> : (tensor<1x4x4xf32>) -> tensor<1x4xi32>
    %78 = "tosa.avg_pool2d"(%arg17, %75, %75) <{acc_type = f32, kernel = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %79 = "tosa.max_pool2d"(%arg17) <{kernel = array<i64: 2, 1>, nan_mode = "IGNORE", pad = array<i64: 1, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %80 = "tosa.conv2d"(%arg17, %arg21, %arg20, %75, %75) <{acc_type = f32, dilation = array<i64: 1, 2>, local_bound = true, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %81 = "tosa.depthwise_conv2d"(%arg17, %arg22, %arg20, %75, %75) <{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xf32>, tensor<1x1x2x1xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %82 = "tosa.conv3d"(%arg19, %arg23, %arg20, %75, %75) <{acc_type = f32, dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>}> : (tensor<1x4x4x4x2xf32>, tensor<2x1x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x4x2xf32>
    %83 = "tosa.transpose_conv2d"(%arg17, %arg21, %arg20, %75, %75) <{acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}> : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %84:2 = "tosa.fft2d"(%arg18, %arg18) <{inverse = true, local_bound = true}> : (tensor<1x4x4xf32>, tensor<1x4x4xf32>) -> (tensor<1x4x4xf32>, tensor<1x4x4xf32>)
    %85:2 = "tosa.rfft2d"(%arg18) : (tensor<1x4x4xf32>) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
    %86 = "tosa.matmul"(%84#0, %84#1, %75, %75) : (tensor<1x4x4xf32>, tensor<1x4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<1x4x4x2xf32>, tensor<1x4x4x2xi1>) -> (), sym_name = "float_ops"}> ({
  ^bb0(%arg15: tensor<1x4x4x2xf32>, %arg16: tensor<1x4x4x2xi1>):
    %43 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %44 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %45 = "tosa.clamp"(%arg15) <{max_val = 0x7F800000 : f32, min_val = -1.500000e-03 : f32, nan_mode = "IGNORE"}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %46 = "tosa.erf"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %47 = "tosa.sigmoid"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %48 = "tosa.tanh"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %49 = "tosa.add"(%arg15, %arg15) {user.note = "axis(3) } // kept"} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %50 = "tosa.sub"(%arg15, %arg15) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %51 = "tosa.mul"(%arg15, %arg15, %44) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>, tensor<1xi8>) -> tensor<1x4x4x2xf32>
    %52 = "tosa.maximum"(%arg15, %arg15) <{nan_mode = "IGNORE"}> : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %53 = "tosa.minimum"(%arg15, %arg15) <{nan_mode = "PROPAGATE"}> : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %54 = "tosa.pow"(%arg15, %arg15) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %55 = "tosa.abs"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %56 = "tosa.ceil"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %57 = "tosa.cos"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %58 = "tosa.exp"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %59 = "tosa.floor"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %60 = "tosa.log"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %61 = "tosa.negate"(%arg15, %43, %43) : (tensor<1x4x4x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %62 = "tosa.reciprocal"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %63 = "tosa.rsqrt"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %64 = "tosa.sin"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %65 = "tosa.select"(%arg16, %arg15, %arg15) : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %66 = "tosa.equal"(%arg15, %arg15) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
    %67 = "tosa.greater"(%arg15, %arg15) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
    %68 = "tosa.greater_equal"(%arg15, %arg15) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi1>
    %69 = "tosa.cast"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xi32>
    %70 = "tosa.identity"(%arg15) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %71 = "tosa.reduce_max"(%arg15) <{axis = 3 : i32, nan_mode = "IGNORE"}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    %72 = "tosa.reduce_min"(%arg15) <{axis = 3 : i32, nan_mode = "PROPAGATE"}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    %73 = "tosa.reduce_product"(%arg15) <{axis = 3 : i32}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    %74 = "tosa.reduce_sum"(%arg15) <{axis = 3 : i32}> {user.flag, user.list = [1, {a = 2 : i64}]} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi1>, tensor<4xi8>, tensor<256xi8>, i32, i8) -> (), sym_name = "integer_ops"}> ({
  ^bb0(%arg9: tensor<1x4x4x2xi32>, %arg10: tensor<1x4x4x2xi1>, %arg11: tensor<4xi8>, %arg12: tensor<256xi8>, %arg13: i32, %arg14: i8):
    %22 = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
    %23 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
    %24 = "tosa.arithmetic_right_shift"(%arg9, %arg9) <{round = true}> : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %25 = "tosa.bitwise_and"(%arg9, %arg9) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %26 = "tosa.bitwise_or"(%arg9, %arg9) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %27 = "tosa.bitwise_xor"(%arg9, %arg9) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %28 = "tosa.bitwise_not"(%arg9) : (tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %29 = "tosa.intdiv"(%arg9, %arg9) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %30 = "tosa.logical_left_shift"(%arg9, %arg9) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %31 = "tosa.logical_right_shift"(%arg9, %arg9) : (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %32 = "tosa.clz"(%arg9) : (tensor<1x4x4x2xi32>) -> tensor<1x4x4x2xi32>
    %33 = "tosa.logical_and"(%arg10, %arg10) : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %34 = "tosa.logical_or"(%arg10, %arg10) : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %35 = "tosa.logical_xor"(%arg10, %arg10) : (tensor<1x4x4x2xi1>, tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %36 = "tosa.logical_not"(%arg10) : (tensor<1x4x4x2xi1>) -> tensor<1x4x4x2xi1>
    %37 = "tosa.reduce_all"(%arg10) <{axis = 3 : i32}> : (tensor<1x4x4x2xi1>) -> tensor<1x4x4x1xi1>
    %38 = "tosa.reduce_any"(%arg10) <{axis = 3 : i32}> : (tensor<1x4x4x2xi1>) -> tensor<1x4x4x1xi1>
    %39 = "tosa.table"(%arg11, %arg12) : (tensor<4xi8>, tensor<256xi8>) -> tensor<4xi8>
    %40 = "tosa.clamp"(%arg11) <{max_val = 100 : i8, min_val = -3 : i8, nan_mode = "PROPAGATE"}> : (tensor<4xi8>) -> tensor<4xi8>
    %41 = "tosa.rescale"(%arg11, %22, %23, %23, %23) <{input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = "DOUBLE_ROUND", scale32 = true}> : (tensor<4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
    %42 = "tosa.apply_scale"(%arg13, %arg13, %arg14) <{rounding_mode = "SINGLE_ROUND"}> : (i32, i32, i8) -> i32
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<1x4x4x2xf32>, tensor<1x4x4xf32>, tensor<1x4xi32>) -> (), sym_name = "layout_ops"}> ({
  ^bb0(%arg6: tensor<1x4x4x2xf32>, %arg7: tensor<1x4x4xf32>, %arg8: tensor<1x4xi32>):
    %5 = "tosa.const"() <{values = dense_resource<zero> : tensor<1xf32>}> : () -> tensor<1xf32>
    %6 = "tosa.const_shape"() <{values = dense<1> : tensor<4xindex>}> : () -> !tosa.shape<4>
    %7 = "tosa.const_shape"() <{values = dense<0> : tensor<4xindex>}> : () -> !tosa.shape<4>
    %8 = "tosa.const_shape"() <{values = dense<0> : tensor<2xindex>}> : () -> !tosa.shape<2>
    %9 = "tosa.const_shape"() <{values = dense<[2, 16]> : tensor<2xindex>}> : () -> !tosa.shape<2>
    %10 = "tosa.const_shape"() <{values = dense<0> : tensor<8xindex>}> : () -> !tosa.shape<8>
    %11 = "tosa.concat"(%arg6, %arg6) <{axis = 0 : i32}> : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<2x4x4x2xf32>
    %12 = "tosa.pad"(%arg6, %10, %5) : (tensor<1x4x4x2xf32>, !tosa.shape<8>, tensor<1xf32>) -> tensor<1x4x4x2xf32>
    %13 = "tosa.reshape"(%arg6, %9) : (tensor<1x4x4x2xf32>, !tosa.shape<2>) -> tensor<2x16xf32>
    %14 = "tosa.reverse"(%arg6) <{axis = 1 : i32}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %15 = "tosa.slice"(%arg6, %7, %6) : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x1x1xf32>
    %16 = "tosa.tile"(%arg6, %6) : (tensor<1x4x4x2xf32>, !tosa.shape<4>) -> tensor<1x4x4x2xf32>
    %17 = "tosa.transpose"(%arg6) <{perms = array<i32: 0, 3, 1, 2>}> : (tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32>
    %18 = "tosa.gather"(%arg7, %arg8) : (tensor<1x4x4xf32>, tensor<1x4xi32>) -> tensor<1x4x4xf32>
    %19 = "tosa.scatter"(%arg7, %arg8, %arg7) : (tensor<1x4x4xf32>, tensor<1x4xi32>, tensor<1x4x4xf32>) -> tensor<1x4x4xf32>
    %20 = "tosa.resize"(%arg6, %6, %8, %8) <{mode = "BILINEAR"}> : (tensor<1x4x4x2xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x2xf32>
    %21 = "tosa.custom"(%arg6) <{domain_name = "a) b", implementation_attrs = "{\22k\22: 1}", operator_name = "op"}> : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    "tosa.custom"() <{domain_name = "d", implementation_attrs = "", operator_name = "no_operands"}> : () -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<1x4x4x2xf32>, tensor<i1>) -> (), sym_name = "control_flow"}> ({
  ^bb0(%arg0: tensor<1x4x4x2xf32>, %arg1: tensor<i1>):
    %0 = "tosa.variable_read"() <{name = "state"}> : () -> tensor<2x3xf32>
    "tosa.variable_write"(%0) <{name = "state"}> : (tensor<2x3xf32>) -> ()
    %1 = "tosa.identity"(%arg0) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %2 = "tosa.cond_if"(%arg1) ({
      "tosa.yield"(%arg0) : (tensor<1x4x4x2xf32>) -> ()
    }, {
      "tosa.yield"(%1) : (tensor<1x4x4x2xf32>) -> ()
    }) : (tensor<i1>) -> tensor<1x4x4x2xf32>
    %3:2 = "tosa.while_loop"(%arg0, %arg1) ({
    ^bb0(%arg4: tensor<1x4x4x2xf32>, %arg5: tensor<i1>):
      "tosa.yield"(%arg5) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg2: tensor<1x4x4x2xf32>, %arg3: tensor<i1>):
      %4 = "tosa.logical_not"(%arg3) : (tensor<i1>) -> tensor<i1>
      "tosa.yield"(%arg2, %4) : (tensor<1x4x4x2xf32>, tensor<i1>) -> ()
    }) : (tensor<1x4x4x2xf32>, tensor<i1>) -> (tensor<1x4x4x2xf32>, tensor<i1>)
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

{-#
  dialect_resources: {
    builtin: {
      zero: "0x0400000000000000"
    }
  }
#-}

