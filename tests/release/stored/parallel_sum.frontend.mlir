module {
  func.func @parallel_sum(%v: memref<?xf64>, %n: i64) -> f64 attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %n : i64 to index
    %cst = arith.constant 0.000000e+00 : f64
    %c0_0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %total = scf.for %i = %c0_0 to %0 step %c1 iter_args(%total_1 = %cst) -> (f64) {
      %i_2 = arith.index_cast %i : index to i64
      %1 = memref.load %v[%i] {pydsl.checked} : memref<?xf64>
      %cst_3 = arith.constant 2.000000e+00 : f64
      %2 = arith.mulf %1, %cst_3 : f64
      %total_4 = arith.addf %total_1, %2 : f64
      scf.yield %total_4 : f64
    } {pydsl.parallel}
    return %total : f64
  }
}