// RUN: pydsl opt %s --pydsl-simplify-indices --canonicalize | filecheck %s

// CHECK-LABEL: @extent_is_not_negative
// CHECK-NOT:     cf.assert
// CHECK-NOT:     arith.maxsi
// CHECK:         return
func.func @extent_is_not_negative(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %ok = arith.cmpi sge, %n, %c0 : index
  cf.assert %ok, "ValueError: negative dimensions are not allowed"
  %size = arith.maxsi %n, %c0 : index
  return %size : index
}

// CHECK-LABEL: @may_be_negative
// CHECK:         arith.maxsi
func.func @may_be_negative(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %less = arith.subi %n, %c1 : index
  %size = arith.maxsi %less, %c0 : index
  return %size : index
}

// CHECK-LABEL: @comparison_that_can_wrap
// CHECK:         arith.cmpi
func.func @comparison_that_can_wrap(%n: i64) -> i1 {
  %c1 = arith.constant 1 : i64
  %next = arith.addi %n, %c1 : i64
  %grows = arith.cmpi sgt, %next, %n : i64
  return %grows : i1
}

// CHECK-LABEL: @length_of_window
// CHECK-NEXT:    %[[FOUR:.+]] = arith.constant 4 : index
// CHECK-NEXT:    return %[[FOUR]]
func.func @length_of_window(%i: i64) -> index {
  %c4 = arith.constant 4 : i64
  %end = arith.addi %i, %c4 : i64
  %first = arith.index_cast %i : i64 to index
  %last = arith.index_cast %end : i64 to index
  %length = arith.subi %last, %first : index
  return %length : index
}
