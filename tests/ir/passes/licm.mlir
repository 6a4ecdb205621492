// RUN: pydsl opt %s --loop-invariant-code-motion | filecheck %s

// CHECK-LABEL: @as_far_as_each_can_go
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.muli %arg0, %arg0
// CHECK-NEXT:    scf.for %[[I:.+]] = %arg0
// CHECK-NEXT:      %[[ROW:.+]] = arith.addi %[[SQUARE]], %[[I]]
// CHECK-NEXT:      scf.for %[[J:.+]] = %arg0
// CHECK-NEXT:        arith.addi %[[ROW]], %[[J]]
func.func @as_far_as_each_can_go(%n: index) {
  scf.for %i = %n to %n step %n {
    scf.for %j = %n to %n step %n {
      %square = arith.muli %n, %n : index
      %row = arith.addi %square, %i : index
      %cell = arith.addi %row, %j : index
    }
  }
  return
}

// CHECK-LABEL: @only_what_is_harmless
// CHECK-NEXT:    arith.constant 2
// CHECK-NEXT:    arith.remsi %arg0, %c2
// CHECK-NEXT:    scf.while
// CHECK-NEXT:      arith.remsi %arg0, %arg0
// CHECK-NEXT:      memref.load
func.func @only_what_is_harmless(%n: index, %flag: memref<i1>) {
  scf.while : () -> () {
    %two = arith.constant 2 : index
    %unsafe = arith.remsi %n, %n : index
    %safe = arith.remsi %n, %two : index
    %more = memref.load %flag[] : memref<i1>
    scf.condition(%more)
  } do {
    scf.yield
  }
  return
}
