// RUN: pydsl opt %s --pass-pipeline=pydsl-call-products{isa=avx2},canonicalize | mlir-opt | filecheck %s

// CHECK-LABEL: func.func @adds_to_the_result
// CHECK:         %[[TRUE:.+]] = arith.constant true
// CHECK:         call @pydsl.matmul.f32.avx2.serial(%{{.+}}, %{{.+}}, %{{.+}}, %[[TRUE]])
// CHECK-NOT:     linalg
func.func @adds_to_the_result(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}

// CHECK-LABEL: func.func @needs_no_zeros
// CHECK:         %[[FALSE:.+]] = arith.constant false
// CHECK-NOT:     linalg.fill
// CHECK:         call @pydsl.matmul.i32.avx2.serial(%{{.+}}, %{{.+}}, %{{.+}}, %[[FALSE]])
func.func @needs_no_zeros(%a: memref<2x16x16xi32>) -> memref<2x16x16xi32> {
  %zero = arith.constant 0 : i32
  %c = memref.alloc() : memref<2x16x16xi32>
  linalg.fill ins(%zero : i32) outs(%c : memref<2x16x16xi32>)
  linalg.batch_matmul ins(%a, %a : memref<2x16x16xi32>, memref<2x16x16xi32>) outs(%c : memref<2x16x16xi32>)
  return %c : memref<2x16x16xi32>
}

// CHECK-LABEL: func.func @zeros_are_seen
// CHECK:         linalg.fill
// CHECK:         memref.copy
// CHECK:         call @pydsl.matmul.f64
func.func @zeros_are_seen(%a: memref<16x16xf64>, %kept: memref<16x16xf64>) -> memref<16x16xf64> {
  %zero = arith.constant 0.0 : f64
  %c = memref.alloc() : memref<16x16xf64>
  linalg.fill ins(%zero : f64) outs(%c : memref<16x16xf64>)
  memref.copy %c, %kept : memref<16x16xf64> to memref<16x16xf64>
  linalg.matmul ins(%a, %a : memref<16x16xf64>, memref<16x16xf64>) outs(%c : memref<16x16xf64>)
  return %c : memref<16x16xf64>
}

#queries = affine_map<(b, h, i, j, k) -> (b, h, i, k)>
#keys = affine_map<(b, h, i, j, k) -> (b, j, k)>
#scores = affine_map<(b, h, i, j, k) -> (b, h, i, j)>

// CHECK-LABEL: func.func @loops_over_outer_batches
// CHECK-SAME:    (%[[Q:.+]]: memref<2x3x40x8xf32>, %[[K:.+]]: memref<2x50x8xf32>,
// CHECK:         scf.for
// CHECK:           reinterpret_cast %[[Q]] {{.+}} sizes: [3, 40, 8], strides: [320, 8, 1]
// CHECK:           reinterpret_cast %[[K]] {{.+}} sizes: [3, 8, 50], strides: [0, 1, 8]
// CHECK:           call @pydsl.matmul.f32
func.func @loops_over_outer_batches(
    %q: memref<2x3x40x8xf32>, %k: memref<2x50x8xf32>, %s: memref<2x3x40x50xf32>) {
  linalg.generic {
      indexing_maps = [#queries, #keys, #scores],
      iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]}
      ins(%q, %k : memref<2x3x40x8xf32>, memref<2x50x8xf32>) outs(%s : memref<2x3x40x50xf32>) {
  ^bb0(%x: f32, %y: f32, %total: f32):
    %product = arith.mulf %x, %y : f32
    %sum = arith.addf %total, %product : f32
    linalg.yield %sum : f32
  }
  return
}

// CHECK-LABEL: func.func @tiny
// CHECK-NEXT:    linalg.matmul
func.func @tiny(%a: memref<4x4xf32>, %c: memref<4x4xf32>) {
  linalg.matmul ins(%a, %a : memref<4x4xf32>, memref<4x4xf32>) outs(%c : memref<4x4xf32>)
  return
}

// CHECK-LABEL: func.func @one_row
// CHECK-NEXT:    linalg.matmul
func.func @one_row(%a: memref<1x?xf32>, %b: memref<?x?xf32>, %c: memref<1x?xf32>) {
  linalg.matmul ins(%a, %b : memref<1x?xf32>, memref<?x?xf32>) outs(%c : memref<1x?xf32>)
  return
}

// CHECK-LABEL: func.func @shortest_paths
// CHECK-NEXT:    linalg.generic
func.func @shortest_paths(%a: memref<?x?xf32>, %c: memref<?x?xf32>) {
  linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %a : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>) {
  ^bb0(%x: f32, %y: f32, %best: f32):
    %length = arith.addf %x, %y : f32
    %least = arith.minimumf %best, %length : f32
    linalg.yield %least : f32
  }
  return
}

// CHECK: func.func private @pydsl.matmul.f32.avx2.serial({{.+}}) attributes {pydsl.routine = "matmul"}
