// RUN: pydsl opt %s --pass-pipeline=inline{threshold=3} | filecheck %s

// CHECK-NOT:   @double
func.func private @double(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

// CHECK-NOT:   @quadruple
func.func private @quadruple(%x: i32) -> i32 {
  %0 = call @double(%x) : (i32) -> i32
  %1 = call @double(%0) : (i32) -> i32
  return %1 : i32
}

// CHECK-LABEL: @through_two_calls
// CHECK-NEXT:    %[[TWICE:.+]] = arith.addi %arg0, %arg0
// CHECK-NEXT:    %[[AGAIN:.+]] = arith.addi %[[TWICE]], %[[TWICE]]
// CHECK-NEXT:    return %[[AGAIN]]
func.func @through_two_calls(%x: i32) -> i32 {
  %0 = call @quadruple(%x) : (i32) -> i32
  return %0 : i32
}

func.func @pick(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^first, ^second
^first:
  return %x : i32
^second:
  return %y : i32
}

// CHECK-LABEL: @several_blocks
// CHECK-NEXT:    cf.cond_br %arg0, ^bb1, ^bb2
// CHECK:         cf.br ^bb3(%arg1 : i32)
// CHECK:         cf.br ^bb3(%arg2 : i32)
// CHECK-NEXT:  ^bb3(%[[PICKED:.+]]: i32):
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      func.call @pick(%arg0, %[[PICKED]], %arg2)
func.func @several_blocks(%c: i1, %x: i32, %y: i32) {
  %0 = call @pick(%c, %x, %y) : (i1, i32, i32) -> i32
  scf.if %c {
    func.call @pick(%c, %0, %y) : (i1, i32, i32) -> i32
  }
  return
}

func.func private @declared()
func.func private @kept() attributes {no_inline} {
  return
}
func.func private @small() {
  return
}
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
func.func private @large() {
  call @declared() : () -> ()
  call @declared() : () -> ()
  call @declared() : () -> ()
  return
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT:    call @kept
// CHECK-NEXT:    call @small
// CHECK-NEXT:    call @ping
// CHECK-NEXT:    call @large
// CHECK-NEXT:    call @large
func.func @left_alone() {
  call @kept() : () -> ()
  call @small() {no_inline} : () -> ()
  call @ping() : () -> ()
  call @large() : () -> ()
  call @large() : () -> ()
  return
}

// CHECK-NOT:   @large_but_used_once
func.func private @large_but_used_once(%c: i1) {
  cf.assert %c, "one"
  cf.assert %c, "two"
  cf.assert %c, "three"
  return
}

// CHECK-LABEL: @only_caller
// CHECK-NEXT:    cf.assert %arg0, "one"
func.func @only_caller(%c: i1) {
  call @large_but_used_once(%c) : (i1) -> ()
  return
}

func.func private @on_stack() {
  %m = memref.alloca() : memref<64xi64>
  return
}

// CHECK-LABEL: @no_alloca_into_a_loop
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      memref.alloca()
// CHECK:         scf.for
// CHECK-NEXT:      scf.if
// CHECK-NEXT:        call @on_stack
// CHECK:           memref.alloca_scope
// CHECK-NEXT:        memref.alloca()
func.func @no_alloca_into_a_loop(%n: index, %c: i1) {
  scf.if %c { func.call @on_stack() : () -> () }
  scf.for %i = %n to %n step %n {
    scf.if %c { func.call @on_stack() : () -> () }
    memref.alloca_scope { func.call @on_stack() : () -> () }
  }
  return
}

// CHECK-LABEL: @nor_into_a_loop_of_branches
// CHECK:         call @on_stack
func.func @nor_into_a_loop_of_branches() {
  cf.br ^again
^again:
  call @on_stack() : () -> ()
  cf.br ^again
}
