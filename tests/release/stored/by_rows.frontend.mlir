#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
module {
  func.func @by_rows(%m: memref<?x?xf64>) -> memref<?x?xf64> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %m, %c0 : memref<?x?xf64>
    %c1 = arith.constant 1 : index
    %dim_0 = memref.dim %m, %c1 : memref<?x?xf64>
    %c0_1 = arith.constant 0 : index
    %0 = arith.cmpi slt, %c0_1, %dim_0 : index
    cf.assert %0, "ValueError: zero-size array to reduction operation maximum which has no identity"
    %alloc = memref.alloc(%dim) : memref<?xf64>
    %cst = arith.constant 0xFFF0000000000000 : f64
    linalg.fill ins(%cst : f64) outs(%alloc : memref<?xf64>)
    linalg.reduce { arith.maximumf } ins(%m : memref<?x?xf64>) outs(%alloc : memref<?xf64>) dimensions = [1] 
    %expand_shape = memref.expand_shape %alloc [[0, 1]] output_shape [%dim, 1] : memref<?xf64> into memref<?x1xf64>
    %shifted = memref.alloc(%dim, %dim_0) : memref<?x?xf64>
    linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%m, %alloc : memref<?x?xf64>, memref<?xf64>) outs(%shifted : memref<?x?xf64>) {
    ^bb0(%in: f64, %in_6: f64, %out: f64):
      %1 = arith.subf %in, %in_6 : f64
      linalg.yield %1 : f64
    }
    %alloc_2 = memref.alloc(%dim) : memref<?xf64>
    %cst_3 = arith.constant 0.000000e+00 : f64
    linalg.fill ins(%cst_3 : f64) outs(%alloc_2 : memref<?xf64>)
    linalg.reduce { arith.addf } ins(%shifted : memref<?x?xf64>) outs(%alloc_2 : memref<?xf64>) dimensions = [1] 
    %expand_shape_4 = memref.expand_shape %alloc_2 [[0, 1]] output_shape [%dim, 1] : memref<?xf64> into memref<?x1xf64>
    %alloc_5 = memref.alloc(%dim, %dim_0) : memref<?x?xf64>
    linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%shifted, %alloc_2 : memref<?x?xf64>, memref<?xf64>) outs(%alloc_5 : memref<?x?xf64>) {
    ^bb0(%in: f64, %in_6: f64, %out: f64):
      %1 = arith.divf %in, %in_6 : f64
      linalg.yield %1 : f64
    }
    return %alloc_5 : memref<?x?xf64>
  }
}