#map = affine_map<(d0) -> (d0)>
module {
  func.func @rebinding(%v: memref<?xf64>, %n: i64) -> memref<?xf64> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %n : i64 to index
    %c0_0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %v_1 = scf.for %_ = %c0_0 to %0 step %c1 iter_args(%v_2 = %v) -> (memref<?xf64>) {
      %__3 = arith.index_cast %_ : index to i64
      %cst = arith.constant 1.000000e+00 : f64
      %v_4 = memref.alloc(%dim) : memref<?xf64>
      linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%v_2 : memref<?xf64>) outs(%v_4 : memref<?xf64>) {
      ^bb0(%in: f64, %out: f64):
        %1 = arith.addf %in, %cst : f64
        linalg.yield %1 : f64
      }
      scf.yield %v_4 : memref<?xf64>
    }
    return %v_1 : memref<?xf64>
  }
}