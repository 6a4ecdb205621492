// RUN: pydsl opt %s --allow-unregistered-dialect --canonicalize | filecheck %s
// RUN: pydsl opt %s --allow-unregistered-dialect --canonicalize | mlir-opt --allow-unregistered-dialect

func.func private @use(i32) -> i32

// CHECK-LABEL: @constant_condition
// CHECK-NEXT:    %[[USED:.+]] = call @use(%arg0)
// CHECK-NEXT:    return %[[USED]]
func.func @constant_condition(%x: i32) -> i32 {
  %false = arith.constant false
  %0 = scf.if %false -> i32 {
    scf.yield %x : i32
  } else {
    %1 = func.call @use(%x) : (i32) -> i32
    scf.yield %1 : i32
  }
  return %0 : i32
}

// CHECK-LABEL: @numbers_are_selected_but_buffers_are_not
// CHECK-NEXT:    arith.select %arg0, %arg1, %arg2 : i32
// CHECK-NEXT:    scf.if %arg0 -> (memref<f32>)
func.func @numbers_are_selected_but_buffers_are_not(
    %c: i1, %x: i32, %y: i32, %a: memref<f32>, %b: memref<f32>) -> (i32, memref<f32>) {
  %0:2 = scf.if %c -> (i32, memref<f32>) {
    scf.yield %x, %a : i32, memref<f32>
  } else {
    scf.yield %y, %b : i32, memref<f32>
  }
  return %0#0, %0#1 : i32, memref<f32>
}

// CHECK-LABEL: @flag_joins_two_ifs
// CHECK-NEXT:    scf.if %arg0 {
// CHECK-NEXT:      %[[FIRST:.+]] = func.call @use(%arg1)
// CHECK-NEXT:      func.call @use(%[[FIRST]])
// CHECK-NEXT:    }
// CHECK-NEXT:    return
func.func @flag_joins_two_ifs(%c: i1, %x: i32) {
  %true = arith.constant true
  %false = arith.constant false
  %0:2 = scf.if %c -> (i1, i32) {
    %1 = func.call @use(%x) : (i32) -> i32
    scf.yield %true, %1 : i1, i32
  } else {
    %undefined = ub.poison : i32
    scf.yield %false, %undefined : i1, i32
  }
  scf.if %0#0 {
    scf.if %c {
      func.call @use(%0#1) : (i32) -> i32
    }
  }
  return
}

// CHECK-LABEL: @failing_branch
// CHECK:         %[[FINE:.+]] = arith.cmpi ne
// CHECK-NEXT:    cf.assert %[[FINE]], "equal" {d.tag}
// CHECK-NEXT:    return
func.func @failing_branch(%x: i32, %y: i32) {
  %false = arith.constant false
  %true = arith.constant true
  %equal = arith.cmpi eq, %x, %y : i32
  scf.if %equal {
    cf.assert %false, "equal" {d.tag}
  }
  cf.assert %true, "never"
  return
}

// CHECK-LABEL: @zero_and_one_trip
// CHECK-NOT:     scf.for
// CHECK:         %[[ONCE:.+]] = call @use(%arg0)
// CHECK-NEXT:    return %[[ONCE]]
func.func @zero_and_one_trip(%x: i32) -> i32 {
  %one = arith.constant 1 : i8
  %large = arith.constant 200 : i8
  %0 = scf.for %i = %one to %large step %one iter_args(%a = %x) -> i32 : i8 {
    %1 = func.call @use(%a) : (i32) -> i32
    scf.yield %1 : i32
  }
  %2 = scf.for unsigned %i = %one to %large step %large iter_args(%a = %0) -> i32 : i8 {
    %1 = func.call @use(%a) : (i32) -> i32
    scf.yield %1 : i32
  }
  return %2 : i32
}

// CHECK-LABEL: @needless_carried_values
// CHECK:         %[[LAST:.+]] = scf.for {{.*}} iter_args(%[[A:[a-z0-9]+]] = %arg2) -> (i32) {
// CHECK-NEXT:      %[[NEXT:.+]] = func.call @use(%[[A]])
// CHECK-NEXT:      scf.yield %[[NEXT]]
// CHECK-NEXT:    } {d.tag}
// CHECK-NEXT:    return %[[LAST]], %[[LAST]], %arg2
func.func @needless_carried_values(%n: index, %c: i1, %x: i32) -> (i32, i32, i32) {
  %one = arith.constant 1 : index
  %0:4 = scf.for %i = %one to %n step %one
      iter_args(%a = %x, %twin = %x, %fixed = %x, %idle = %x) -> (i32, i32, i32, i32) {
    %next = func.call @use(%twin) : (i32) -> i32
    %more = scf.if %c -> i32 {
      %sum = arith.addi %idle, %next : i32
      scf.yield %sum : i32
    } else {
      scf.yield %idle : i32
    }
    scf.yield %next, %next, %fixed, %more : i32, i32, i32, i32
  } {d.tag}
  return %0#0, %0#1, %0#2 : i32, i32, i32
}

// CHECK-LABEL: @guarded_body_moves_down
// CHECK-NEXT:    scf.while (%[[A:.+]] = %arg0) : (i32) -> i32 {
// CHECK-NEXT:      %[[MORE:.+]] = arith.cmpi slt, %[[A]], %arg1
// CHECK-NEXT:      scf.condition(%[[MORE]]) %[[A]]
// CHECK-NEXT:    } do {
// CHECK-NEXT:    ^bb0(%[[B:.+]]: i32):
// CHECK-NEXT:      %[[NEXT:.+]] = func.call @use(%[[B]])
// CHECK-NEXT:      scf.yield %[[NEXT]]
// CHECK-NEXT:    } attributes {d.tag}
func.func @guarded_body_moves_down(%x: i32, %limit: i32) -> i32 {
  %0:2 = scf.while (%a = %x, %bound = %limit) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi slt, %a, %bound : i32
    %1 = scf.if %more -> i32 {
      %next = func.call @use(%a) : (i32) -> i32
      scf.yield %next : i32
    } else {
      scf.yield %a : i32
    }
    scf.condition(%more) %1, %bound : i32, i32
  } do {
  ^bb0(%a: i32, %bound: i32):
    scf.yield %a, %bound : i32, i32
  } attributes {d.tag}
  return %0#0 : i32
}

// CHECK-LABEL: @loop_that_may_not_end_stays
// CHECK:         scf.if
// CHECK-NEXT:      scf.while
func.func @loop_that_may_not_end_stays(%c: i1, %d: i1) {
  scf.if %c {
    scf.while : () -> () {
      scf.condition(%d)
    } do {
      scf.yield
    }
  }
  return
}

// CHECK-LABEL: @known_case
// CHECK-NEXT:    return %arg1
func.func @known_case(%x: i32, %y: i32) -> i32 {
  %two = arith.constant 2 : index
  %0 = scf.index_switch %two -> i32
  case 2 {
    %1 = scf.execute_region -> i32 {
      scf.yield %y : i32
    }
    scf.yield %1 : i32
  }
  default {
    scf.yield %x : i32
  }
  return %0 : i32
}
