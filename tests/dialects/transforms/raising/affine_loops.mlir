// RUN: pydsl opt %s --pydsl-raise-to-affine --canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: @tiles
// CHECK:         affine.for %[[T:.+]] = 0 to %{{.+}} step 8
// CHECK-NEXT:      affine.for %[[I:.+]] = #{{.+}}(%[[T]]) to min
// CHECK-NEXT:        affine.store %{{.+}}[-%[[I]] + symbol(%{{.+}})]
func.func @tiles(%a: memref<?xf32>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %t = %c0 to %n step %c8 {
    %next = arith.addi %t, %c8 : index
    %end = arith.minsi %next, %n : index
    scf.for %i = %t to %end step %c1 {
      %back = arith.subi %n, %i : index
      memref.store %v, %a[%back] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @bounds_from_data
// CHECK:         affine.for
// CHECK-NEXT:      affine.load
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        memref.store
func.func @bounds_from_data(%ends: memref<?xindex>, %a: memref<?xf32>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %row = %c0 to %n step %c1 {
    %end = memref.load %ends[%row] : memref<?xindex>
    scf.for %i = %c0 to %end step %c1 {
      memref.store %v, %a[%i] : memref<?xf32>
    }
  }
  return
}
