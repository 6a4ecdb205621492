#map = affine_map<(d0) -> (d0)>
module {
  func.func @broadcasts(%v: memref<?xf64>, %n: i64) -> memref<?xf64> attributes {pydsl.disjoint} {
    %c0 = arith.constant 0 : index
    %dim = memref.dim %v, %c0 : memref<?xf64>
    %0 = arith.index_cast %n : i64 to index
    %c0_0 = arith.constant 0 : index
    %1 = arith.cmpi slt, %0, %c0_0 : index
    %c-1 = arith.constant -1 : index
    %2 = arith.minsi %0, %c-1 : index
    %3 = arith.addi %2, %dim : index
    %4 = arith.maxsi %3, %c0_0 : index
    %5 = arith.maxsi %0, %c0_0 : index
    %6 = arith.minsi %5, %dim : index
    %7 = arith.select %1, %4, %6 : index
    %subview = memref.subview %v[0] [%7] [1] : memref<?xf64> to memref<?xf64, strided<[1]>>
    %8 = arith.cmpi eq, %7, %dim : index
    %c1 = arith.constant 1 : index
    %9 = arith.cmpi eq, %7, %c1 : index
    %10 = arith.ori %8, %9 : i1
    %11 = arith.index_cast %dim : index to i64
    %12 = arith.index_cast %7 : index to i64
    call @pydsl.raise.ValueError.i1.i64.i64(%10, %11, %12) {pydsl.arguments = ["operands could not be broadcast together with shapes ({0},) ({1},)"], pydsl.call = "raise", pydsl.exception = "ValueError", pydsl.types = ["int", "int"]} : (i1, i64, i64) -> ()
    %alloc = memref.alloc(%dim) : memref<?xf64>
    %base_buffer, %offset, %sizes, %strides = memref.extract_strided_metadata %subview : memref<?xf64, strided<[1]>> -> memref<f64>, index, index, index
    %c1_1 = arith.constant 1 : index
    %13 = arith.cmpi eq, %sizes, %c1_1 : index
    %c0_2 = arith.constant 0 : index
    %c1_3 = arith.constant 1 : index
    %14 = arith.select %13, %c0_2, %c1_3 : index
    %reinterpret_cast = memref.reinterpret_cast %subview to offset: [0], sizes: [%dim], strides: [%14] {pydsl.stretch = [0]} : memref<?xf64, strided<[1]>> to memref<?xf64, strided<[?]>>
    linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%v, %reinterpret_cast : memref<?xf64>, memref<?xf64, strided<[?]>>) outs(%alloc : memref<?xf64>) {
    ^bb0(%in: f64, %in_4: f64, %out: f64):
      %15 = arith.mulf %in, %in_4 : f64
      linalg.yield %15 : f64
    }
    return %alloc : memref<?xf64>
  }
  func.func private @pydsl.raise.ValueError.i1.i64.i64(%arg0: i1, %arg1: i64, %arg2: i64) attributes {no_inline} {
    cf.assert %arg0, "ValueError"
    return
  }
}