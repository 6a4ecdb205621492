// RUN: pydsl opt %s --pydsl-tensorize | filecheck %s
// RUN: pydsl opt %s --pydsl-tensorize | mlir-opt

// CHECK-LABEL: @only_read(
// CHECK-SAME:    %[[A:.+]]: tensor<4xf32>, %[[I:.+]]: index) -> f32
// CHECK-NEXT:    tensor.extract %[[A]][%[[I]]]
func.func @only_read(%a: memref<4xf32>, %i: index) -> f32 {
  %x = memref.load %a[%i] : memref<4xf32>
  return %x : f32
}

// CHECK-LABEL: @through_a_view(
// CHECK-SAME:    %[[A:.+]]: tensor<2x4xf32>, %{{.+}}: f32) -> tensor<2x4xf32>
// CHECK-NEXT:    %[[ROW:.+]] = tensor.extract_slice %[[A]][1, 0] [1, 4]
// CHECK-NEXT:    %[[FULL:.+]] = linalg.fill {{.*}} outs(%[[ROW]]
// CHECK-NEXT:    %[[NEW:.+]] = tensor.insert_slice %[[FULL]] into %[[A]][1, 0] [1, 4]
// CHECK-NEXT:    return %[[NEW]]
func.func @through_a_view(%a: memref<2x4xf32>, %x: f32) {
  %row = memref.subview %a[1, 0] [1, 4] [1, 1] : memref<2x4xf32> to memref<4xf32, strided<[1], offset: 4>>
  linalg.fill ins(%x : f32) outs(%row : memref<4xf32, strided<[1], offset: 4>>)
  return
}

// A loop carries what it writes, and not what it only reads.
// CHECK-LABEL: @carried(
// CHECK-SAME:    %[[A:.+]]: tensor<?xf32>, %[[B:.+]]: tensor<?xf32>, %{{.+}}: index, %{{.+}}: index) -> tensor<?xf32>
// CHECK:         scf.for {{.*}} iter_args(%[[STATE:[a-z0-9_]+]] = %[[B]]) -> (tensor<?xf32>)
// CHECK-NEXT:      tensor.extract %[[A]]
// CHECK-NEXT:      tensor.insert %{{.+}} into %[[STATE]]
func.func @carried(%a: memref<?xf32>, %b: memref<?xf32>, %m: index, %n: index) {
  %one = arith.constant 1 : index
  scf.for %i = %m to %n step %one {
    %x = memref.load %a[%i] : memref<?xf32>
    memref.store %x, %b[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @either_argument(
// CHECK-SAME:    %[[A:.+]]: tensor<f32>, %[[B:.+]]: tensor<f32>, %[[C:.+]]: i1,
// CHECK:         %[[NEW:.+]] = tensor.insert
// CHECK-NEXT:    scf.if %[[C]]
// CHECK-NEXT:      scf.yield %[[NEW]], %[[B]]
// CHECK:           scf.yield %[[A]], %[[NEW]]
func.func @either_argument(%a: memref<f32>, %b: memref<f32>, %c: i1, %x: f32) {
  %either = arith.select %c, %a, %b : memref<f32>
  memref.store %x, %either[] : memref<f32>
  return
}

// New buffers that a loop swaps need no flag.
// CHECK-LABEL: @swapped_temporaries(
// CHECK-NOT:     i1
// CHECK:         return
func.func @swapped_temporaries(%m: index, %n: index, %x: f32) -> memref<4xf32> {
  %one = arith.constant 1 : index
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  %r:2 = scf.for %i = %m to %n step %one iter_args(%p = %a, %q = %b) -> (memref<4xf32>, memref<4xf32>) {
    memref.store %x, %q[%i] : memref<4xf32>
    scf.yield %q, %p : memref<4xf32>, memref<4xf32>
  }
  return %r#0 : memref<4xf32>
}
