// RUN: pydsl opt %s --pydsl-speculate-checks | filecheck %s

// A strip's total counts only if the bits of all its elements were small. The original does the rest.
// CHECK-LABEL: func.func @total
// CHECK:         %[[DONE:.+]]:3 = scf.while
// CHECK:           scf.for
// CHECK-NOT:         check_overflow
// CHECK:             arith.ori
// CHECK-NOT:         check_overflow
// CHECK:           arith.cmpi ule, %{{.+}}, %c2251799813685247
// CHECK:         scf.for %{{.+}} = %[[DONE]]#0 {{.*}} = %[[DONE]]#2)
// CHECK:           check_overflow
module attributes {pydsl.py_form} {
func.func @total(%a: memref<?xi64>, %n: index, %start: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> i64 {
    %x = memref.load %a[%i] : memref<?xi64>
    py.check_overflow add %s, %x : i64
    %next = arith.addi %s, %x : i64
    scf.yield %next : i64
  }
  return %sum : i64
}

// Nothing is stored until the whole strip has passed.
// CHECK-LABEL: func.func @squares
// CHECK:         scf.while
// CHECK:           scf.for
// CHECK-NOT:         memref.store %{{.+}}, %arg0[
// CHECK:           scf.if
// CHECK-NEXT:        scf.for
// CHECK-NOT:           check_overflow
// CHECK:               memref.store %{{.+}}, %arg0[
// CHECK:         check_overflow
func.func @squares(%a: memref<?xi64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xi64>
    py.check_overflow mul %x, %x : i64
    %y = arith.muli %x, %x : i64
    memref.store %y, %a[%i] : memref<?xi64>
  }
  return
}

// CHECK-LABEL: func.func @reads_what_it_wrote
// CHECK-NOT:     scf.while
func.func @reads_what_it_wrote(%a: memref<?xi64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xi64>
    py.check_overflow mul %x, %x : i64
    %y = arith.muli %x, %x : i64
    %next = arith.addi %i, %c1 : index
    memref.store %y, %a[%next] : memref<?xi64>
  }
  return
}

// CHECK-LABEL: func.func @branch
// CHECK:         %[[SMALL:.+]] = arith.cmpi ult
// CHECK-NEXT:    scf.if %[[SMALL]]
// CHECK-NEXT:      scf.if
// CHECK-NEXT:        arith.muli
// CHECK:           check_overflow
// CHECK:         llvm.likely
func.func @branch(%start: i64, %n: index, %odd: i1) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %three = arith.constant 3 : i64
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%v = %start) -> i64 {
    %next = scf.if %odd -> i64 {
      py.check_overflow mul %v, %three : i64
      %triple = arith.muli %v, %three : i64
      scf.yield %triple : i64
    } else {
      scf.yield %v : i64
    }
    scf.yield %next : i64
  }
  return %last : i64
}
}
