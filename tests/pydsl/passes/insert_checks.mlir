// RUN: pydsl opt %s --pydsl-insert-checks --canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: @dead_ops_leave_their_checks
// CHECK-SAME:    %[[I:[^ ]+]]: index, %[[X:[^ ]+]]: i64
// CHECK:         call @pydsl.check_index(%[[I]], %c3) {pydsl.axis = 1
// CHECK-NEXT:    call @pydsl.check_mul(%[[X]], %[[X]])
// CHECK-NEXT:    return
func.func @dead_ops_leave_their_checks(%a: memref<2x3xf32>, %i: index, %x: i64) {
  %one = arith.constant 1 : index
  %item = memref.load %a[%one, %i] {pydsl.checked} : memref<2x3xf32>
  %square = arith.muli %x, %x {pydsl.checked} : i64
  %unmarked = arith.addi %x, %x : i64
  return
}
