// RUN: pydsl opt %s --pass-pipeline='pydsl-vectorize{isa=avx512}' | mlir-opt | filecheck %s
// RUN: pydsl opt %s --pass-pipeline='pydsl-vectorize{isa=neon}' | filecheck %s --check-prefix=NEON

#each = affine_map<(i) -> (i)>

// CHECK-LABEL: @masked_tail
// CHECK:         scf.for
// CHECK:           arith.addf {{.*}} : vector<16xf32>
// CHECK:           vector.store
// CHECK:         scf.for
// CHECK:           vector.maskedstore
// CHECK-NOT:     scf.for
// NEON-LABEL:  @masked_tail
// NEON:          arith.addf {{.*}} : vector<4xf32>
// NEON-NOT:      masked
// NEON:          arith.addf {{.*}} : f32
func.func @masked_tail(%a: memref<?xf32>, %b: memref<?xf32>) {
  linalg.add ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%b : memref<?xf32>)
  return
}

// CHECK-LABEL: @merged_loops
// CHECK:         scf.for
// CHECK-NOT:     scf.
// CHECK:         return
func.func @merged_loops(%x: f64, %a: memref<6x2x2xf64>) {
  linalg.fill ins(%x : f64) outs(%a : memref<6x2x2xf64>)
  return
}

// CHECK-LABEL: @unknown_stride
// CHECK:         %[[DENSE:.+]] = arith.cmpi eq
// CHECK:         %[[STOP:.+]] = arith.select %[[DENSE]]
// CHECK:         %[[MIDDLE:.+]] = arith.andi %[[STOP]]
// CHECK:         scf.for %{{.*}} to %[[MIDDLE]] step
// CHECK:           vector.load
// CHECK:         scf.for %{{.*}} = %[[MIDDLE]] to
// CHECK:           memref.load
func.func @unknown_stride(%a: memref<?xf64, strided<[?]>>, %b: memref<?xf64>) {
  linalg.copy ins(%a : memref<?xf64, strided<[?]>>) outs(%b : memref<?xf64>)
  return
}

// CHECK-LABEL: @one_heavy_body
// CHECK:         vector.load
// CHECK:         vector.gather
// CHECK:         math.exp {{.*}} : vector<16xf64>
// CHECK-NOT:     math.exp
// CHECK:         return
func.func @one_heavy_body(%a: memref<?xf64, strided<[?]>>, %b: memref<?xf64>) {
  linalg.exp ins(%a : memref<?xf64, strided<[?]>>) outs(%b : memref<?xf64>)
  return
}

// CHECK-LABEL: @bools_are_bytes
// CHECK:         vector.load {{.*}} vector<64xi8>
// CHECK:         vector.store {{.*}} vector<64xi8>
func.func @bools_are_bytes(%a: memref<128xi1>, %b: memref<128xi1>) {
  linalg.copy ins(%a : memref<128xi1>) outs(%b : memref<128xi1>)
  return
}

// CHECK-LABEL: @transposed
// CHECK:         %[[TILE:.+]] = memref.alloca
// CHECK:         vector.shuffle
// CHECK:         vector.store %{{.*}}, %[[TILE]]
func.func @transposed(%a: memref<?x?xf64>, %b: memref<?x?xf64>) {
  linalg.transpose ins(%a : memref<?x?xf64>) outs(%b : memref<?x?xf64>) permutation = [1, 0]
  return
}

// CHECK-LABEL: @stores_stay_in_order
// CHECK:         linalg.generic
func.func @stores_stay_in_order(%places: memref<?xindex>, %a: memref<?xindex>) {
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
      outs(%places : memref<?xindex>) {
  ^bb0(%place: index):
    memref.store %place, %a[%place] : memref<?xindex>
    linalg.yield %place : index
  }
  return
}
