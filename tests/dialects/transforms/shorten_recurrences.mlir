// RUN: pydsl opt %s --pydsl-shorten-recurrences | mlir-opt | filecheck %s

// CHECK-LABEL: @through_memory
// CHECK:         %[[UP:.+]] = memref.load
// CHECK-NEXT:    %[[LEFT:.+]] = memref.load
// CHECK-NEXT:    %[[DIAGONAL:.+]] = memref.load
// CHECK-NEXT:    %[[EARLY:.+]] = arith.minsi %[[UP]], %[[DIAGONAL]]
// CHECK-NEXT:    %[[LEAST:.+]] = arith.minsi %[[EARLY]], %[[LEFT]]
// CHECK-NEXT:    memref.store %[[LEAST]]
func.func @through_memory(%cost: memref<?x?xi64>, %i: index, %above: index, %n: index) {
  %one = arith.constant 1 : index
  scf.for %j = %one to %n step %one {
    %before = arith.subi %j, %one : index
    %up = memref.load %cost[%above, %j] : memref<?x?xi64>
    %left = memref.load %cost[%i, %before] : memref<?x?xi64>
    %diagonal = memref.load %cost[%above, %before] : memref<?x?xi64>
    %two = arith.minsi %up, %left : i64
    %three = arith.minsi %two, %diagonal : i64
    memref.store %three, %cost[%i, %j] : memref<?x?xi64>
  }
  return
}

// CHECK-LABEL: @carried
// CHECK-SAME:    (%[[A:.+]]: index, %[[N:.+]]: index)
// CHECK:         scf.for %[[J:.+]] = {{.+}} iter_args(%[[BEST:.+]] = %[[A]])
// CHECK-NEXT:    %[[EARLY:.+]] = arith.maxui %[[J]], %[[A]]
// CHECK-NEXT:    arith.maxui %[[EARLY]], %[[BEST]]
func.func @carried(%a: index, %n: index) -> index {
  %result = scf.for %j = %a to %n step %a iter_args(%best = %a) -> index {
    %two = arith.maxui %best, %j : index
    %three = arith.maxui %two, %a : index
    scf.yield %three : index
  }
  return %result : index
}

// CHECK-LABEL: @mixed_kinds
// CHECK:         iter_args(%[[BEST:.+]] = %{{.+}})
// CHECK-NEXT:    %[[TWO:.+]] = arith.maxsi %[[BEST]]
// CHECK-NEXT:    arith.minsi %[[TWO]]
func.func @mixed_kinds(%a: index, %n: index) -> index {
  %result = scf.for %j = %a to %n step %a iter_args(%best = %a) -> index {
    %two = arith.maxsi %best, %j : index
    %three = arith.minsi %two, %n : index
    scf.yield %three : index
  }
  return %result : index
}
