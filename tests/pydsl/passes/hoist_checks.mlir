// RUN: pydsl opt %s --pydsl-insert-checks --cse --loop-invariant-code-motion --cse --pydsl-hoist-checks --canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @proved_outright
// CHECK-NOT:     scf.if
// CHECK-NOT:     check_index
// CHECK:         return
func.func @proved_outright(%a: memref<?xf64>, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %i step %c1 {
      %k = arith.subi %i, %j : index
      memref.store %x, %a[%k] {pydsl.checked} : memref<?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @wrap_and_check_hoisted
// CHECK:         scf.if
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        %[[K:.+]] = arith.addi
// CHECK-NEXT:        memref.store %{{.+}}[%[[K]]]
// CHECK:         } else {
// CHECK:             arith.select
// CHECK-NEXT:        check_index
// CHECK:           pydsl.cold
func.func @wrap_and_check_hoisted(%a: memref<?xf64>, %x: f64, %count: index, %shift: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %count step %c1 {
    %k = arith.addi %i, %shift : index
    %negative = arith.cmpi slt, %k, %c0 : index
    %wrapped = arith.addi %k, %n : index
    %at = arith.select %negative, %wrapped, %k : index
    memref.store %x, %a[%at] {pydsl.checked} : memref<?xf64>
  }
  return
}

// CHECK-LABEL: func.func @index_from_memory_stays_checked
// CHECK-NOT:     scf.if
// CHECK:         check_index
func.func @index_from_memory_stays_checked(%a: memref<?xf64>, %at: memref<8xindex>, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %k = memref.load %at[%i] : memref<8xindex>
    memref.store %x, %a[%k] {pydsl.checked} : memref<?xf64>
  }
  return
}
