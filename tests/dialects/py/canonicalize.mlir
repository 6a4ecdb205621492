// RUN: pydsl opt %s --convert-upstream-to-py --canonicalize | filecheck %s

// CHECK-LABEL: @known_signs
// CHECK:         %[[LAST:.+]] = arith.addi %arg0, %c-1
// CHECK-NEXT:    return %c2, %[[LAST]]
func.func @known_signs(%n: index) -> (index, index) {
  %two = arith.constant 2 : index
  %back = arith.constant -1 : index
  %a = py.wrap_index %two, %n : index
  %b = py.wrap_index %back, %n : index
  return %a, %b : index, index
}

// CHECK-LABEL: @checks_outlive_their_values
// CHECK-NEXT:    py.check_overflow add
// CHECK-NEXT:    return
func.func @checks_outlive_their_values(%x: i64, %y: f64) {
  %true = arith.constant true
  py.raise_unless %true, "ValueError" ["never"]
  py.check_overflow add %x, %x : i64
  %sum = arith.addi %x, %x : i64
  %root = py.libm "cbrt"(%y) : (f64) -> f64
  return
}

// The stride was chosen for a slice of the source, so this is no broadcast of the source.
// CHECK-LABEL: @slice_folded_into_a_broadcast
// CHECK-NOT:     py.broadcast
// CHECK:         memref.reinterpret_cast
func.func @slice_folded_into_a_broadcast(%a: memref<?xf32>, %n: index) -> memref<?xf32, strided<[0]>> {
  %wide = memref.reinterpret_cast %a to offset: [0], sizes: [%n], strides: [0] {pydsl.stretch = [0]} : memref<?xf32> to memref<?xf32, strided<[0]>>
  return %wide : memref<?xf32, strided<[0]>>
}
