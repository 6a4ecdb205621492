// RUN: pydsl opt %s --pydsl-squeeze-exponentials | mlir-opt | filecheck %s

func.func private @draw(memref<5xi64>) -> f64 attributes {pydsl.draws, pydsl.foreign = "draw"}

// CHECK-LABEL: @acceptance
// CHECK:         %[[U:.+]] = func.call @draw
// CHECK-NOT:     math.exp
// CHECK:         } else {
// CHECK-NEXT:      %[[POWER:.+]] = math.exp
// CHECK-NEXT:      arith.cmpf olt, %[[U]], %[[POWER]]
func.func @acceptance(%state: memref<5xi64>, %y: f64, %n: index, %out: memref<?xi1>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %u = func.call @draw(%state) : (memref<5xi64>) -> f64
    %power = math.exp %y : f64
    %accepts = arith.cmpf olt, %u, %power : f64
    memref.store %accepts, %out[%i] : memref<?xi1>
  }
  return
}

// A loop without draws may be vectorised as it is.
// CHECK-LABEL: @no_draw
// CHECK-NOT:     scf.if
func.func @no_draw(%u: f64, %y: f64, %n: index, %out: memref<?xi1>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %power = math.exp %y : f64
    %accepts = arith.cmpf olt, %u, %power : f64
    memref.store %accepts, %out[%i] : memref<?xi1>
  }
  return
}
