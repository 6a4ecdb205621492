#map = affine_map<(d0) -> (d0)>
module {
  func.func @masks(%v: memref<?xf64>, %limit: f64) -> memref<?xf64> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %alloc = memref.alloc(%dim) : memref<?xi1>
    linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%v : memref<?xf64>) outs(%alloc : memref<?xi1>) {
    ^bb0(%in: f64, %out: i1):
      %9 = arith.cmpf ogt, %in, %limit : f64
      linalg.yield %9 : i1
    }
    %alloc_0 = memref.alloc() : memref<i64>
    %c0_i64 = arith.constant 0 : i64
    linalg.fill ins(%c0_i64 : i64) outs(%alloc_0 : memref<i64>)
    linalg.reduce ins(%alloc : memref<?xi1>) outs(%alloc_0 : memref<i64>) dimensions = [0] 
      (%in: i1, %init: i64) {
        %9 = arith.extui %in : i1 to i64
        %10 = arith.addi %init, %9 : i64
        linalg.yield %10 : i64
      }
    %0 = memref.load %alloc_0[] : memref<i64>
    %1 = arith.index_cast %0 : i64 to index
    %chosen = memref.alloc(%1) : memref<?xf64>
    %c0_1 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %2 = scf.for %arg0 = %c0_1 to %dim step %c1 iter_args(%arg1 = %c0_1) -> (index) {
      %9 = memref.load %alloc[%arg0] : memref<?xi1>
      %10 = scf.if %9 -> (index) {
        %11 = memref.load %v[%arg0] : memref<?xf64>
        memref.store %11, %chosen[%arg1] : memref<?xf64>
        %12 = arith.addi %arg1, %c1 : index
        scf.yield %12 : index
      } else {
        scf.yield %arg1 : index
      }
      scf.yield %10 : index
    } {pydsl.masked = "pack"}
    %cst = arith.constant 2.000000e+00 : f64
    %alloc_2 = memref.alloc(%1) : memref<?xf64>
    linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%chosen : memref<?xf64>) outs(%alloc_2 : memref<?xf64>) {
    ^bb0(%in: f64, %out: f64):
      %9 = arith.mulf %in, %cst : f64
      linalg.yield %9 : f64
    }
    %alloc_3 = memref.alloc(%dim) : memref<?xi1>
    linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%v : memref<?xf64>) outs(%alloc_3 : memref<?xi1>) {
    ^bb0(%in: f64, %out: i1):
      %9 = arith.cmpf ogt, %in, %limit : f64
      linalg.yield %9 : i1
    }
    %alloc_4 = memref.alloc() : memref<i64>
    linalg.fill ins(%c0_i64 : i64) outs(%alloc_4 : memref<i64>)
    linalg.reduce ins(%alloc_3 : memref<?xi1>) outs(%alloc_4 : memref<i64>) dimensions = [0] 
      (%in: i1, %init: i64) {
        %9 = arith.extui %in : i1 to i64
        %10 = arith.addi %init, %9 : i64
        linalg.yield %10 : i64
      }
    %3 = memref.load %alloc_4[] : memref<i64>
    %4 = arith.index_cast %3 : i64 to index
    %5 = arith.cmpi eq, %1, %4 : index
    %6 = arith.cmpi eq, %1, %c1 : index
    %7 = arith.ori %5, %6 : i1
    call @pydsl.raise.ValueError.i1.i64.i64(%7, %0, %3) {pydsl.arguments = ["could not broadcast input array from shape ({0},) into shape ({1},)"], pydsl.call = "raise", pydsl.exception = "ValueError", pydsl.types = ["int", "int"]} : (i1, i64, i64) -> ()
    %8 = scf.for %arg0 = %c0_1 to %dim step %c1 iter_args(%arg1 = %c0_1) -> (index) {
      %9 = memref.load %alloc_3[%arg0] : memref<?xi1>
      %10 = scf.if %9 -> (index) {
        %11 = arith.select %6, %c0_1, %arg1 : index
        %12 = memref.load %alloc_2[%11] : memref<?xf64>
        memref.store %12, %v[%arg0] : memref<?xf64>
        %13 = arith.addi %arg1, %c1 : index
        scf.yield %13 : index
      } else {
        scf.yield %arg1 : index
      }
      scf.yield %10 : index
    } {pydsl.masked = "unpack"}
    return %chosen : memref<?xf64>
  }
  func.func private @pydsl.raise.ValueError.i1.i64.i64(%arg0: i1, %arg1: i64, %arg2: i64) attributes {no_inline} {
    cf.assert %arg0, "ValueError"
    return
  }
}