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

// A counter that a `while` only increases starts at its first value, and its test bounds it.
// CHECK-LABEL: func.func @search
// CHECK:         scf.if
// CHECK-NEXT:      scf.while
// CHECK-NOT:         check_index
// CHECK:         } else {
// CHECK:             check_index
// CHECK:           pydsl.cold
func.func @search(%a: memref<?xf64>, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    memref.store %x, %a[%i] {pydsl.checked} : memref<?xf64>
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return
}

// CHECK-LABEL: func.func @counter_goes_either_way
// CHECK-NOT:     scf.if
// CHECK:         check_index
func.func @counter_goes_either_way(%a: memref<?xi8>, %n: index) {
  %c0 = arith.constant 0 : index
  scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %byte = memref.load %a[%i] {pydsl.checked} : memref<?xi8>
    %jump = arith.index_cast %byte : i8 to index
    %next = arith.addi %i, %jump : index
    scf.yield %next : index
  }
  return
}

// CHECK-LABEL: func.func @first_iteration_excluded
// CHECK-NOT:     check_index
// CHECK:         return
func.func @first_iteration_excluded(%a: memref<?xf64>, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %later = arith.cmpi ne, %i, %c0 : index
    scf.if %later {
      %k = arith.subi %i, %c1 : index
      memref.store %x, %a[%k] {pydsl.checked} : memref<?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @signs
// CHECK:         arith.remsi
// CHECK:         scf.if
// CHECK:           arith.remui
func.func @signs(%a: memref<?xi64>, %at: index, %v: i64) {
  %zero = arith.constant 0 : i64
  %ten = arith.constant 10 : i64
  %seven = arith.constant 7 : i64
  %either = arith.remsi %v, %seven : i64
  memref.store %either, %a[%at] {pydsl.checked} : memref<?xi64>
  %positive = arith.cmpi sgt, %v, %zero : i64
  scf.if %positive {
    %digit = arith.remsi %v, %ten : i64
    memref.store %digit, %a[%at] : memref<?xi64>
  }
  return
}
