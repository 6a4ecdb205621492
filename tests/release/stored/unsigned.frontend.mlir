#map = affine_map<(d0) -> (d0)>
module {
  func.func @unsigned(%v: memref<?xi8> {pydsl.unsigned}, %n: i64 {pydsl.unsigned}) -> (memref<?xi8> {pydsl.unsigned}, i64 {pydsl.unsigned}, i64 {pydsl.unsigned}) attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xi8>
    %c3_i8 = arith.constant 3 : i8
    %alloc = memref.alloc(%dim) : memref<?xi8>
    linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%v : memref<?xi8>) outs(%alloc : memref<?xi8>) {
    ^bb0(%in: i8, %out: i8):
      %c0_i8 = arith.constant 0 : i8
      %false = arith.constant false
      %c1_i8 = arith.constant 1 : i8
      %1 = arith.divui %in, %c3_i8 : i8
      linalg.yield %1 : i8
    }
    %alloc_0 = memref.alloc(%dim) : memref<?xi8>
    linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%alloc, %v : memref<?xi8>, memref<?xi8>) outs(%alloc_0 : memref<?xi8>) {
    ^bb0(%in: i8, %in_2: i8, %out: i8):
      %1 = arith.addi %in, %in_2 : i8
      linalg.yield %1 : i8
    }
    %c1_i64 = arith.constant 1 : i64
    %c63_i64 = arith.constant 63 : i64
    %c1_i64_1 = arith.constant 1 : i64
    %0 = arith.shrui %n, %c1_i64 : i64
    %c64_i64 = arith.constant 64 : i64
    %true = arith.constant true
    %c0_i64 = arith.constant 0 : i64
    return %alloc_0, %0, %n : memref<?xi8>, i64, i64
  }
}