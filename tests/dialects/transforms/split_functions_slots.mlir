// RUN: pydsl opt %s --pass-pipeline=pydsl-split-functions{size=2} | filecheck %s

// A slot is room on its function's stack, so whatever exchanges with it stays there.

// CHECK-LABEL: func.func @nested_exchange
// CHECK:         @pydsl.slot
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      @pydsl.exchange
func.func @nested_exchange(%c: i1, %x: i64) -> i64 {
  %slot = py.slot
  scf.if %c {
    %old = py.exchange %slot, %x : i64
  }
  %a = arith.muli %x, %x : i64
  %b = arith.addi %a, %x : i64
  %last = py.exchange %slot, %b : i64
  return %last : i64
}
