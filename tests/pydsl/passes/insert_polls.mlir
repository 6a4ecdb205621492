// RUN: pydsl opt %s --pydsl-insert-polls | mlir-opt | filecheck %s

// CHECK-LABEL: @pays_beforehand
// CHECK:         call @pydsl.poll
// CHECK-NEXT:    scf.for
// CHECK-NOT:     poll
// CHECK:         return
func.func @pays_beforehand(%a: memref<?xf32>, %x: f32, %start: index, %n: index) {
  %one = arith.constant 1 : index
  scf.for %i = %start to %n step %one {
    memref.store %x, %a[%i] : memref<?xf32>
  }
  scf.for %i = %one to %n step %one {
    memref.store %x, %a[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @runs_in_strips
// CHECK:         scf.while
// CHECK:           call @pydsl.poll
// CHECK:           scf.for
// CHECK-NEXT:        arith.mulf
// CHECK-NEXT:        scf.yield
func.func @runs_in_strips(%x: f32, %n: index) -> f32 {
  %one = arith.constant 1 : index
  %power = scf.for %i = %one to %n step %one iter_args(%p = %x) -> f32 {
    %next = arith.mulf %p, %x : f32
    scf.yield %next : f32
  }
  return %power : f32
}

// CHECK-LABEL: @paid
// CHECK-NOT:     poll
// CHECK:         return
func.func @paid(%n: index) {
  %one = arith.constant 1 : index
  %ten = arith.constant 10 : index
  scf.for %i = %one to %ten step %one {
    scf.for %j = %one to %n step %one {
    } {pydsl.paid}
  }
  return
}

// CHECK-LABEL: @branches_back
// CHECK:       ^bb1:
// CHECK:         call @pydsl.poll
// CHECK-NEXT:    cf.br ^bb1
func.func @branches_back() {
  cf.br ^again
^again:
  cf.br ^again
}

// CHECK-LABEL: func.func @recursive
// CHECK-NEXT:    call @pydsl.check_stack
func.func @recursive() {
  call @recursive() : () -> ()
  return
}

// CHECK-LABEL: @one_sweep_pays_once
// CHECK:         call @pydsl.poll
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      scf.for
func.func @one_sweep_pays_once(%a: memref<?x?xf32>, %x: f32, %n: index) {
  %one = arith.constant 1 : index
  scf.for %i = %one to %n step %one {
    scf.for %j = %one to %n step %one {
      memref.store %x, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// CHECK-LABEL: @many_sweeps_pay_each
// CHECK:         scf.for
// CHECK:           call @pydsl.poll
// CHECK-NEXT:      scf.for
func.func @many_sweeps_pay_each(%a: memref<?xf32>, %x: f32, %n: index) {
  %one = arith.constant 1 : index
  scf.for %i = %one to %n step %one {
    scf.for %j = %one to %n step %one {
      %k = arith.addi %i, %j : index
      memref.store %x, %a[%k] : memref<?xf32>
    }
  }
  return
}

// The array bounds the walk, and the steps that it took are paid for after it.
// CHECK-LABEL: @walks
// CHECK:         scf.while
// CHECK-NOT:       poll
// CHECK:           scf.yield
// CHECK:         call @pydsl.poll
func.func @walks(%a: memref<?xi1>, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %start = %zero to %n step %one {
    scf.while (%i = %start) : (index) -> index {
      %more = memref.load %a[%i] : memref<?xi1>
      scf.condition(%more) %i : index
    } do {
    ^bb0(%i: index):
      %next = arith.addi %i, %one : index
      scf.yield %next : index
    }
  }
  return
}

// A negative number never gets to 0.
// CHECK-LABEL: @halves
// CHECK-NOT:     poll
// CHECK:         scf.while
// CHECK-NOT:       poll
// CHECK:         scf.while
// CHECK:           call @pydsl.poll
func.func @halves(%n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.while (%v = %n) : (i64) -> i64 {
    %more = arith.cmpi sgt, %v, %zero : i64
    scf.condition(%more) %v : i64
  } do {
  ^bb0(%v: i64):
    %next = arith.shrsi %v, %one : i64
    scf.yield %next : i64
  }
  scf.while (%v = %n) : (i64) -> i64 {
    %more = arith.cmpi ne, %v, %zero : i64
    scf.condition(%more) %v : i64
  } do {
  ^bb0(%v: i64):
    %next = arith.shrsi %v, %one : i64
    scf.yield %next : i64
  }
  return
}
