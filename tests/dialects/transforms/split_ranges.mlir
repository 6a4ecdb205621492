// RUN: pydsl opt %s --pydsl-split-ranges | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @border
// CHECK:         scf.while
// CHECK:           scf.for
// CHECK:             scf.if
// CHECK:           pydsl.cold
// CHECK:           scf.for
// CHECK-NOT:         scf.if
// CHECK:             memref.store
func.func @border(%a: memref<?xf64>, %b: memref<?xf64>) attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %later = arith.cmpi sgt, %i, %c0 : index
    scf.if %later {
      %k = arith.subi %i, %c1 : index
      %x = memref.load %a[%k] : memref<?xf64>
      memref.store %x, %b[%i] : memref<?xf64>
    }
  }
  return
}

// Iteration `k` runs apart, and the element is loaded afresh after it.
// CHECK-LABEL: func.func @one_iteration_writes_it
// CHECK:         scf.while
// CHECK:           pydsl.cold
// CHECK:           %[[PIVOT:.+]] = scf.if
// CHECK:           scf.for
// CHECK-NEXT:        %[[X:.+]] = memref.load
// CHECK-NEXT:        arith.addf %[[X]], %[[PIVOT]]
func.func @one_iteration_writes_it(%a: memref<?xf64>, %k: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %pivot = memref.load %a[%k] : memref<?xf64>
    %y = arith.addf %x, %pivot : f64
    memref.store %y, %a[%i] : memref<?xf64>
  }
  return
}

// CHECK-LABEL: func.func @threshold
// CHECK:         scf.for %{{.+}} = %{{.+}} to %[[MIDDLE:[^ ]+]] step
// CHECK-NEXT:      memref.store %{{.+}}, %[[B:.+]][
// CHECK-NEXT:    }
// CHECK:         scf.for %{{.+}} = %[[MIDDLE]] to
// CHECK-NOT:       %[[B]][
// CHECK:         } else {
func.func @threshold(%a: memref<?xf64>, %b: memref<?xf64>, %x: f64, %w: index, %n: index)
    attributes {pydsl.disjoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %fits = arith.cmpi sge, %i, %w : index
    scf.if %fits {
      memref.store %x, %a[%i] : memref<?xf64>
    } else {
      memref.store %x, %b[%i] : memref<?xf64>
    }
  }
  return
}

// CHECK-LABEL: func.func @recurrence
// CHECK:         scf.for
// CHECK-NOT:     scf.for
func.func @recurrence(%a: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %later = arith.cmpi sgt, %i, %c0 : index
    scf.if %later {
      %k = arith.subi %i, %c1 : index
      %x = memref.load %a[%k] : memref<?xf64>
      memref.store %x, %a[%i] : memref<?xf64>
    }
  }
  return
}
