// Padding, slicing and joining; the original must not see the insertion.
func.func private @printMemrefF32(tensor<*xf32>) attributes {llvm.emit_c_interface}

func.func @main() {
  %border = arith.constant -1.0 : f32
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %padded = tensor.pad %a low[1, 0] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %border : f32
  } : tensor<2x2xf32> to tensor<3x4xf32>
  %corner = tensor.extract_slice %padded[0, 1] [2, 2] [2, 2] : tensor<3x4xf32> to tensor<2x2xf32>
  %changed = tensor.insert_slice %corner into %padded[1, 0] [2, 2] [1, 1] : tensor<2x2xf32> into tensor<3x4xf32>
  %both = tensor.concat dim(0) %padded, %changed : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<6x4xf32>
  %any = tensor.cast %both : tensor<6x4xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
