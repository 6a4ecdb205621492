// RUN: pydsl opt %s --pydsl-bind-foreign | mlir-opt | filecheck %s

// CHECK:      func.func private @found(memref<?xf64>, i64, i64) attributes {pydsl.foreign = "numpy.sort.float64"}{{$}}
func.func private @found(%a: memref<?xf64>, %n: i64, %unused: i64)
    attributes {pydsl.foreign = "numpy.sort.float64"} {
  return
}

// CHECK:      @lacking(
// CHECK-NEXT:   return
func.func private @lacking(%a: memref<?xf64>) attributes {pydsl.foreign = "no.such.function"} {
  return
}

// Python may call this one, so it keeps its body.
// CHECK:      @public(
// CHECK-NEXT:   return
func.func @public(%a: memref<?xf64>, %n: i64, %unused: i64)
    attributes {pydsl.foreign = "numpy.sort.float64"} {
  return
}
