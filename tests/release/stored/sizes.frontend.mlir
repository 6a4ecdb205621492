module {
  func.func @sizes(%n: i64, %m: i64) -> memref<?x?xf64> attributes {pydsl.disjoint} {
    %0 = arith.index_cast %n : i64 to index
    %c-1 = arith.constant -1 : index
    %1 = arith.cmpi slt, %c-1, %0 : index
    cf.assert %1, "ValueError: negative dimensions are not allowed"
    %c0 = arith.constant 0 : index
    %2 = arith.maxsi %0, %c0 : index
    %3 = arith.index_cast %m : i64 to index
    %4 = arith.cmpi slt, %c-1, %3 : index
    cf.assert %4, "ValueError: negative dimensions are not allowed"
    %5 = arith.maxsi %3, %c0 : index
    %alloc = memref.alloc(%2, %5) {pydsl.checked} : memref<?x?xf64>
    %cst = arith.constant 0.000000e+00 : f64
    linalg.fill ins(%cst : f64) outs(%alloc : memref<?x?xf64>)
    return %alloc : memref<?x?xf64>
  }
}