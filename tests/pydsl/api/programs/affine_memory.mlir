// A recurrence through affine accesses, a parallel reduction and a vector load.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %table = memref.alloc() : memref<10xf32>
  affine.store %one, %table[0] : memref<10xf32>
  affine.store %one, %table[1] : memref<10xf32>
  affine.for %i = 2 to 10 {
    %a = affine.load %table[%i - 1] : memref<10xf32>
    %b = affine.load %table[%i - 2] : memref<10xf32>
    %c = arith.addf %a, %b : f32
    affine.store %c, %table[%i] : memref<10xf32>
  }
  %total = affine.parallel (%i, %j) = (0, 0) to (5, 2) reduce ("addf") -> f32 {
    %x = affine.load %table[%i * 2 + %j] : memref<10xf32>
    affine.yield %x : f32
  }
  vector.print %total : f32
  %tail = affine.vector_load %table[6] : memref<10xf32>, vector<4xf32>
  vector.print %tail : vector<4xf32>
  memref.dealloc %table : memref<10xf32>
  return
}
