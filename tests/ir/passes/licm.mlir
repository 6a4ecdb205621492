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

// CHECK-LABEL: @affine_divisions
// CHECK-NEXT:    affine.apply
// CHECK-NEXT:    affine.delinearize_index %arg0 into (%arg0, 4)
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      affine.apply
// CHECK-NEXT:      affine.min
// CHECK-NEXT:      affine.delinearize_index
// CHECK-NEXT:      affine.if
func.func @affine_divisions(%n: index) {
  scf.for %i = %n to %n step %n {
    %0 = affine.apply affine_map<()[s0] -> (9 floordiv s0)>()[%n]
    %1 = affine.min affine_map<()[s0] -> (s0, 9 mod s0)>()[%0]
    %2:2 = affine.delinearize_index %n into (4, %n) : index, index
    affine.if affine_set<()[s0] : (9 ceildiv s0 == 0)>()[%n] {}
    %3 = affine.apply affine_map<()[s0] -> (s0 floordiv 4)>()[%n]
    %4:2 = affine.delinearize_index %n into (%n, 4) : index, index
  }
  return
}
