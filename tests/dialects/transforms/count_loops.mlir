// RUN: pydsl opt %s --pydsl-count-loops | mlir-opt | filecheck %s

// CHECK-LABEL: @counts
// CHECK:         %[[RESULTS:.+]]:2 = scf.for %[[I:[^ ]+]] =
// CHECK-NEXT:      %[[WIDE:.+]] = arith.index_cast %[[I]]
// CHECK-NEXT:      arith.muli %{{.*}}, %[[WIDE]]
// CHECK:         return %[[RESULTS]]#1, %[[RESULTS]]#0
func.func @counts(%start: i64, %n: i64) -> (i64, i64) {
  %one = arith.constant 1 : i64
  %last, %product = scf.while (%p = %one, %i = %start) : (i64, i64) -> (i64, i64) {
    %more = arith.cmpi sgt, %n, %i : i64
    scf.condition(%more) %i, %p : i64, i64
  } do {
  ^bb0(%i: i64, %p: i64):
    %q = arith.muli %p, %i : i64
    %next = arith.addi %i, %one : i64
    scf.yield %q, %next : i64, i64
  }
  return %last, %product : i64, i64
}

// CHECK-LABEL: @may_wrap
// CHECK:         scf.while
func.func @may_wrap(%start: i64, %n: i64) {
  %two = arith.constant 2 : i64
  scf.while (%i = %start) : (i64) -> i64 {
    %more = arith.cmpi slt, %i, %n : i64
    scf.condition(%more) %i : i64
  } do {
  ^bb0(%i: i64):
    %next = arith.addi %i, %two : i64
    scf.yield %next : i64
  }
  return
}

// CHECK-LABEL: @moving_bound
// CHECK:         scf.while
func.func @moving_bound(%start: i64, %n: i64) {
  %one = arith.constant 1 : i64
  scf.while (%i = %start, %j = %n) : (i64, i64) -> (i64, i64) {
    %more = arith.cmpi slt, %i, %j : i64
    scf.condition(%more) %i, %j : i64, i64
  } do {
  ^bb0(%i: i64, %j: i64):
    %up = arith.addi %i, %one : i64
    %down = arith.subi %j, %one : i64
    scf.yield %up, %down : i64, i64
  }
  return
}

// One past the bound must exist.
// CHECK-LABEL: @inclusive
// CHECK:         %[[FITS:.+]] = arith.cmpi slt, %{{.+}}, %c9223372036854775807
// CHECK:         scf.if %[[FITS]]
// CHECK:           scf.for
// CHECK:         } else {
// CHECK:           scf.while
func.func @inclusive(%start: i64, %n: i64) {
  %one = arith.constant 1 : i64
  scf.while (%i = %start) : (i64) -> i64 {
    %more = arith.cmpi sle, %i, %n : i64
    scf.condition(%more) %i : i64
  } do {
  ^bb0(%i: i64):
    %next = arith.addi %i, %one : i64
    scf.yield %next : i64
  }
  return
}
