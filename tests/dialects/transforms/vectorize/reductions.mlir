// RUN: pydsl opt %s --pass-pipeline='pydsl-vectorize{isa=avx2}' | mlir-opt | filecheck %s
// RUN: pydsl opt %s --pydsl-block-sums | mlir-opt | filecheck %s --check-prefix=SUMS

// CHECK-LABEL: @dot
// CHECK-NOT:     linalg.fill
// CHECK:         arith.addf {{.*}} fastmath<contract> : vector<16xf64>
// CHECK:         arith.subf {{.*}} : vector<4xf64>
// CHECK:         vector.reduction <add>
// SUMS-LABEL:  @dot
// SUMS-NOT:      vector
// SUMS:          arith.subf {{.*}} : f64
func.func @dot(%a: memref<512xf64>) -> memref<f64> {
  %zero = arith.constant 0.0 : f64
  %sum = memref.alloc() : memref<f64>
  linalg.fill ins(%zero : f64) outs(%sum : memref<f64>)
  linalg.dot ins(%a, %a : memref<512xf64>, memref<512xf64>) outs(%sum : memref<f64>)
  return %sum : memref<f64>
}

// CHECK-LABEL: @across_columns
// CHECK:         scf.for {{.*}} -> (vector<32xi32>)
// CHECK:           arith.maxsi
// CHECK-NOT:     vector.reduction
// SUMS-LABEL:  @across_columns
// SUMS:          linalg.reduce
func.func @across_columns(%a: memref<?x?xi32>, %best: memref<?xi32>) {
  linalg.reduce { arith.maxsi } ins(%a : memref<?x?xi32>) outs(%best : memref<?xi32>)
      dimensions = [0]
  return
}

// CHECK-LABEL: @product_in_order
// CHECK-NOT:     vector<
// CHECK:         arith.mulf {{.*}} : f32
func.func @product_in_order(%a: memref<?xf32>, %product: memref<f32>) {
  linalg.reduce { arith.mulf } ins(%a : memref<?xf32>) outs(%product : memref<f32>) dimensions = [0]
  return
}

// A running total that is stored is a scan.
// CHECK-LABEL: @scan_in_order
// CHECK-NOT:     vector<
// CHECK-NOT:     arith.subf
// CHECK:         return
func.func @scan_in_order(%a: memref<?xf32>, %sum: memref<f32>) {
  linalg.generic {
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]
  } outs(%a, %sum : memref<?xf32>, memref<f32>) {
  ^bb0(%x: f32, %total: f32):
    %next = arith.addf %total, %x : f32
    linalg.yield %next, %next : f32, f32
  }
  return
}
