// Prints the same under our lowerings as under upstream's: see test_vector_runs.py.

#ik = affine_map<(i, j, k) -> (i, k)>
#kj = affine_map<(i, j, k) -> (k, j)>
#ij = affine_map<(i, j, k) -> (i, j)>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %low = arith.constant -100.0 : f64
  %high = arith.constant 100.0 : f64
  %seed = arith.constant 7 : i32
  %pad = arith.constant -1 : i32

  %a = memref.alloc() : memref<4x4xi32>
  %b = memref.alloc() : memref<4x4xi32>
  linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%a : memref<4x4xi32>)
  linalg.transpose ins(%a : memref<4x4xi32>) outs(%b : memref<4x4xi32>) permutation = [1, 0]
  linalg.quantized_matmul ins(%a, %a, %seed, %pad : memref<4x4xi32>, memref<4x4xi32>, i32, i32)
    outs(%b : memref<4x4xi32>)

  %edge = vector.transfer_read %b[%c3, %c1], %pad : memref<4x4xi32>, vector<2x4xi32>
  vector.print %edge : vector<2x4xi32>

  %mask = vector.create_mask %c3, %c1 : vector<4x2xi1>
  %turned = vector.transfer_read %a[%c0, %c1], %pad, %mask
    {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<4x4xi32>, vector<2x4xi32>
  vector.print %turned : vector<2x4xi32>

  %repeated = vector.transfer_read %a[%c1, %c1], %pad
    {permutation_map = affine_map<(i, j) -> (i, 0)>, in_bounds = [false, true]}
    : memref<4x4xi32>, vector<4x2xi32>
  vector.print %repeated : vector<4x2xi32>

  %start = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
  %product = vector.contract {indexing_maps = [#ik, #kj, #ij], iterator_types = ["parallel", "parallel", "reduction"]}
    %turned, %repeated, %start : vector<2x4xi32>, vector<4x2xi32> into vector<2x2xi32>
  vector.print %product : vector<2x2xi32>

  %row = vector.extract %product[0] : vector<2xi32> from vector<2x2xi32>
  %outer = vector.outerproduct %row, %row, %start {kind = #vector.kind<xor>} : vector<2xi32>, vector<2xi32>
  vector.print %outer : vector<2x2xi32>

  %least = vector.mask %mask {
    vector.multi_reduction <minui>, %repeated, %row [0] : vector<4x2xi32> to vector<2xi32>
  } : vector<4x2xi1> -> vector<2xi32>
  vector.print %least : vector<2xi32>

  vector.transfer_write %edge, %a[%c1, %c3] {permutation_map = affine_map<(i, j) -> (j, i)>}
    : vector<2x4xi32>, memref<4x4xi32>
  %all = vector.transfer_read %a[%c0, %c0], %pad : memref<4x4xi32>, vector<4x4xi32>
  vector.print %all : vector<4x4xi32>

  memref.dealloc %a : memref<4x4xi32>
  memref.dealloc %b : memref<4x4xi32>
  return
}
