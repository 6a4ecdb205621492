// Writes through strided, collapsed and transposed views.
func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}

func.func @main() {
  %one = arith.constant 1.0 : f32
  %seven = arith.constant 7.0 : f32
  %a = memref.alloc() : memref<4x6xf32>
  %flat = memref.collapse_shape %a [[0, 1]] : memref<4x6xf32> into memref<24xf32>
  linalg.fill ins(%one : f32) outs(%flat : memref<24xf32>)
  %sparse = memref.subview %a[1, 0] [2, 2] [2, 5] : memref<4x6xf32> to memref<2x2xf32, strided<[12, 5], offset: 6>>
  linalg.fill ins(%seven : f32) outs(%sparse : memref<2x2xf32, strided<[12, 5], offset: 6>>)
  %turned = memref.transpose %a (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>
  %b = memref.alloca() : memref<6x4xf32>
  memref.copy %turned, %b : memref<6x4xf32, strided<[1, 6]>> to memref<6x4xf32>
  %any = memref.cast %b : memref<6x4xf32> to memref<*xf32>
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  return
}
