#map = affine_map<(d0) -> (d0)>
module {
  func.func @tensors(%t: tensor<?xf32>, %i: i64) -> tensor<?xf32> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %t, %c0 : tensor<?xf32>
    %0 = arith.index_cast %i : i64 to index
    %c0_0 = arith.constant 0 : index
    %1 = arith.cmpi slt, %0, %c0_0 : index
    %2 = arith.addi %0, %dim : index
    %3 = arith.select %1, %2, %0 : index
    %extracted = tensor.extract %t[%3] {pydsl.checked} : tensor<?xf32>
    %4 = tensor.empty(%dim) : tensor<?xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%t : tensor<?xf32>) outs(%4 : tensor<?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %6 = arith.mulf %in, %extracted : f32
      linalg.yield %6 : f32
    } -> tensor<?xf32>
    return %5 : tensor<?xf32>
  }
}