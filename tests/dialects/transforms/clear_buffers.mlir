// RUN: pydsl opt %s --pass-pipeline=convert-upstream-to-py,pydsl-clear-buffers | filecheck %s

// CHECK-LABEL: @one_column
// CHECK:         %[[NEW:.+]] = memref.alloc
// CHECK-NEXT:    py.clear %{{.+}}, %[[NEW]] : f64, memref<?x?xf64>
// CHECK-NEXT:    scf.for
func.func @one_column(%n: index, %x: f64) -> memref<?x?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %a = memref.alloc(%n, %n) : memref<?x?xf64>
  linalg.fill ins(%zero : f64) outs(%a : memref<?x?xf64>)
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %a[%i, %c0] : memref<?x?xf64>
  }
  return %a : memref<?x?xf64>
}

// CHECK-LABEL: @kept
// CHECK-NOT:     py.clear
// CHECK:         return
func.func @kept(%n: index, %x: f64) -> (memref<?xf64>, memref<?xf64>, memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %negative = arith.constant -0.0 : f64
  %passed_over = memref.alloc(%n) : memref<?xf64>
  linalg.fill ins(%zero : f64) outs(%passed_over : memref<?xf64>)
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %passed_over[%i] : memref<?xf64>
  }
  %signed = memref.alloc(%n) : memref<?xf64>
  linalg.fill ins(%negative : f64) outs(%signed : memref<?xf64>)
  %used = memref.alloc(%n) : memref<?xf64>
  memref.store %x, %used[%c0] : memref<?xf64>
  linalg.fill ins(%zero : f64) outs(%used : memref<?xf64>)
  return %passed_over, %signed, %used : memref<?xf64>, memref<?xf64>, memref<?xf64>
}
