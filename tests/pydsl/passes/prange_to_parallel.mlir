// RUN: pydsl opt %s --pydsl-prange-to-parallel --canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: @total
// CHECK:         scf.parallel {{.*}} init (%arg2)
// CHECK-NEXT:      %[[ITEM:.+]] = memref.load
// CHECK-NEXT:      scf.reduce(%[[ITEM]] : i64)
// CHECK:             arith.addi
func.func @total(%a: memref<?xi64>, %n: index, %start: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> i64 {
    %item = memref.load %a[%i] : memref<?xi64>
    %next = arith.addi %s, %item : i64
    scf.yield %next : i64
  } {pydsl.parallel}
  return %sum : i64
}

// CHECK-LABEL: @race
// CHECK-NOT:     parallel
func.func @race(%a: memref<?xi64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %item = memref.load %a[%i] : memref<?xi64>
    %next = arith.addi %i, %c1 : index
    memref.store %item, %a[%next] : memref<?xi64>
  } {pydsl.parallel}
  return
}
