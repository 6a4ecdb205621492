// linalg on tensors, read back as vectors.
func.func private @printMemrefF32(tensor<*xf32>) attributes {llvm.emit_c_interface}

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.5]]> : tensor<2x3xf32>
  %blank = tensor.empty() : tensor<3x2xf32>
  %b = linalg.transpose ins(%a : tensor<2x3xf32>) outs(%blank : tensor<3x2xf32>) permutation = [1, 0]
  %square = tensor.empty() : tensor<2x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%square : tensor<2x2xf32>) -> tensor<2x2xf32>
  %product = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  %padded = vector.transfer_read %product[%c0, %c0], %zero : tensor<2x2xf32>, vector<2x3xf32>
  vector.print %padded : vector<2x3xf32>
  %any = tensor.cast %product : tensor<2x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
