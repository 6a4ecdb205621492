module {
  func.func @prints(%n: i64, %x: f64, %v: memref<?xf64>) attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %c2_i64 = arith.constant 2 : i64
    %0 = arith.cmpi sgt, %n, %c2_i64 : i64
    call @pydsl.print.i64.i1.f64(%n, %0, %x) {pydsl.arguments = ["n =|{0!s}|{1!s}|{2:6.3f}|200\0A"], pydsl.call = "print", pydsl.types = ["int", "bool", "float"]} : (i64, i1, f64) -> ()
    call @pydsl.print.memrefnxf64(%v) {pydsl.arguments = ["{0!s}!\0A"], pydsl.call = "print", pydsl.types = ["float64"]} : (memref<?xf64>) -> ()
    return
  }
  func.func private @pydsl.print.i64.i1.f64(%arg0: i64, %arg1: i1, %arg2: f64) attributes {no_inline} {
    vector.print %arg0 : i64
    vector.print %arg1 : i1
    vector.print %arg2 : f64
    return
  }
  func.func private @pydsl.print.memrefnxf64(%arg0: memref<?xf64>) attributes {no_inline} {
    return
  }
}