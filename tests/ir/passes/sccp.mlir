// RUN: pydsl opt %s --sccp | filecheck %s

// CHECK-LABEL: @constant_round_a_loop
// CHECK:       ^bb1(
// CHECK:         %[[ONE:.+]] = arith.constant 1 : i32
// CHECK-NOT:     arith.muli
// CHECK:         return %c1_i32
func.func @constant_round_a_loop(%c: i1) -> i32 {
  %one = arith.constant 1 : i32
  cf.br ^loop(%one : i32)
^loop(%a: i32):
  %square = arith.muli %a, %a : i32
  cf.cond_br %c, ^loop(%square : i32), ^done
^done:
  return %square : i32
}

// CHECK-LABEL: @branch_that_is_never_taken
// CHECK:         return %c0_i32
func.func @branch_that_is_never_taken(%n: index, %x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %zero) -> i32 {
    %changed = arith.cmpi ne, %a, %zero : i32
    %1 = scf.if %changed -> i32 {
      scf.yield %x : i32
    } else {
      scf.yield %a : i32
    }
    scf.yield %1 : i32
  }
  return %0 : i32
}

// CHECK-LABEL: @counter_varies
// CHECK:         %[[LAST:.+]] = scf.for
// CHECK:         return %[[LAST]]
func.func @counter_varies(%n: index) -> index {
  %zero = arith.constant 0 : index
  %0 = scf.for %i = %zero to %n step %n iter_args(%a = %zero) -> index {
    scf.yield %i : index
  }
  return %0 : index
}

// CHECK-LABEL: @hidden
// CHECK:         return %c14_i32
func.func private @hidden(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

// CHECK-LABEL: @address_taken
// CHECK-NEXT:    return %arg0
func.func private @address_taken(%x: i32) -> i32 {
  return %x : i32
}

// CHECK-LABEL: @visible
// CHECK-NEXT:    return %arg0
func.func @visible(%x: i32) -> i32 {
  return %x : i32
}

// CHECK-LABEL: @caller
// CHECK:         call @hidden
// CHECK:         return %c14_i32
func.func @caller() -> (i32, (i32) -> i32) {
  %seven = arith.constant 7 : i32
  %0 = call @hidden(%seven) : (i32) -> i32
  %1 = call @address_taken(%seven) : (i32) -> i32
  %2 = call @visible(%seven) : (i32) -> i32
  %f = constant @address_taken : (i32) -> i32
  return %0, %f : i32, (i32) -> i32
}
