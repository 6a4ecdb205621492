module {
  func.func @matmul(%a: memref<?x?xf64>, %b: memref<?x?xf64>) -> memref<?x?xf64> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %a, %c0 : memref<?x?xf64>
    %c1 = arith.constant 1 : index
    %dim_0 = memref.dim %a, %c1 : memref<?x?xf64>
    %c0_1 = arith.constant 0 : index
    %dim_2 = memref.dim %b, %c0_1 : memref<?x?xf64>
    %c1_3 = arith.constant 1 : index
    %dim_4 = memref.dim %b, %c1_3 : memref<?x?xf64>
    %0 = arith.cmpi eq, %dim_0, %dim_2 : index
    %1 = arith.index_cast %dim : index to i64
    %2 = arith.index_cast %dim_0 : index to i64
    %3 = arith.index_cast %dim_2 : index to i64
    %4 = arith.index_cast %dim_4 : index to i64
    call @pydsl.raise.ValueError.i1.i64.i64.i64.i64(%0, %1, %2, %3, %4) {pydsl.arguments = ["matmul: shapes ({0},{1}) and ({2},{3}) are not aligned"], pydsl.call = "raise", pydsl.exception = "ValueError", pydsl.types = ["int", "int", "int", "int"]} : (i1, i64, i64, i64, i64) -> ()
    %alloc = memref.alloc(%dim, %dim_4) : memref<?x?xf64>
    %cst = arith.constant 0.000000e+00 : f64
    linalg.fill ins(%cst : f64) outs(%alloc : memref<?x?xf64>)
    linalg.matmul ins(%a, %b : memref<?x?xf64>, memref<?x?xf64>) outs(%alloc : memref<?x?xf64>)
    return %alloc : memref<?x?xf64>
  }
  func.func private @pydsl.raise.ValueError.i1.i64.i64.i64.i64(%arg0: i1, %arg1: i64, %arg2: i64, %arg3: i64, %arg4: i64) attributes {no_inline} {
    cf.assert %arg0, "ValueError"
    return
  }
}