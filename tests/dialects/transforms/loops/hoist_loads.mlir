// RUN: pydsl opt %s --pydsl-insert-checks --pydsl-hoist-loads | mlir-opt | filecheck %s

// The load may be out of bounds where the loop would not have run it.
// CHECK-LABEL: func.func @shift
// CHECK:         %[[INSIDE:.+]] = arith.cmpi ult
// CHECK-NEXT:    %[[SHIFT:.+]] = scf.if %[[INSIDE]]
// CHECK-NEXT:      memref.load
// CHECK:         scf.for
// CHECK-NEXT:      arith.index_cast %[[SHIFT]]
func.func @shift(%a: memref<?xi64>, %shifts: memref<?xi64>, %k: index, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %loaded = memref.load %shifts[%k] : memref<?xi64>
    %shift = arith.index_cast %loaded : i64 to index
    %at = arith.addi %i, %shift : index
    memref.store %loaded, %a[%at] {pydsl.checked} : memref<?xi64>
  }
  return
}

// CHECK-LABEL: func.func @arrays_may_overlap
// CHECK:         scf.for
// CHECK-NEXT:      memref.load
func.func @arrays_may_overlap(%a: memref<?xi64>, %shifts: memref<?xi64>, %k: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %loaded = memref.load %shifts[%k] : memref<?xi64>
    %shift = arith.index_cast %loaded : i64 to index
    %at = arith.addi %i, %shift : index
    memref.store %loaded, %a[%at] {pydsl.checked} : memref<?xi64>
  }
  return
}
