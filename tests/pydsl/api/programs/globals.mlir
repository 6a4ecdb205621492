// Globals, views, unranked memrefs and the runner's helpers.
memref.global "private" constant @cube : memref<2x2x3xf32> = dense<[[[0.5, 1.0, 2.0], [3.0, 4.0, 1.0e7]], [[6.0, 7.0, 8.0], [9.0, -0.0, 0.1]]]>
memref.global "private" @counter : memref<i64> = dense<41>

func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @printMemrefI64(memref<*xi64>) attributes {llvm.emit_c_interface}
func.func private @printF64(f64)
func.func private @printNewline()
func.func private @cbrt(f64) -> f64

func.func private @erase_rank(%a: memref<2x2x3xf32>) -> memref<*xf32> attributes {no_inline} {
  %any = memref.cast %a : memref<2x2x3xf32> to memref<*xf32>
  return %any : memref<*xf32>
}

func.func @main() {
  %cube = memref.get_global @cube : memref<2x2x3xf32>
  %any = call @erase_rank(%cube) : (memref<2x2x3xf32>) -> memref<*xf32>
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  %face = memref.subview %cube[0, 1, 1] [2, 1, 2] [1, 1, 1] : memref<2x2x3xf32> to memref<2x2xf32, strided<[6, 1], offset: 4>>
  %any_face = memref.cast %face : memref<2x2xf32, strided<[6, 1], offset: 4>> to memref<*xf32>
  call @printMemrefF32(%any_face) : (memref<*xf32>) -> ()

  %counter = memref.get_global @counter : memref<i64>
  %one = arith.constant 1 : i64
  %old = memref.atomic_rmw addi %one, %counter[] : (i64, memref<i64>) -> i64
  %any_counter = memref.cast %counter : memref<i64> to memref<*xi64>
  call @printMemrefI64(%any_counter) : (memref<*xi64>) -> ()

  %x = arith.sitofp %old : i64 to f64
  %root = call @cbrt(%x) : (f64) -> f64
  call @printF64(%root) : (f64) -> ()
  call @printNewline() : () -> ()
  return
}
