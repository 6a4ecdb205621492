// scf.parallel with reductions, scf.forall and an affine nest.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i64
  %table = memref.alloc() : memref<300x3xi64>
  scf.forall (%i, %j) in (300, 3) {
    %sum = affine.apply affine_map<(i, j) -> ((i * 7 + j) mod 11)>(%i, %j)
    %item = arith.index_cast %sum : index to i64
    memref.store %item, %table[%i, %j] : memref<300x3xi64>
  }
  %total, %most = scf.parallel (%i, %j) = (%c1, %c0) to (%c300, %c3) step (%c3, %c1) init (%zero, %zero) -> (i64, i64) {
    %item = memref.load %table[%i, %j] : memref<300x3xi64>
    scf.reduce(%item, %item : i64, i64) {
    ^bb0(%a: i64, %b: i64):
      %sum = arith.addi %a, %b : i64
      scf.reduce.return %sum : i64
    }, {
    ^bb0(%a: i64, %b: i64):
      %max = arith.maxsi %a, %b : i64
      scf.reduce.return %max : i64
    }
  }
  vector.print %total : i64
  vector.print %most : i64
  affine.for %i = 0 to 300 step 128 {
    %item = affine.load %table[%i, 2] : memref<300x3xi64>
    vector.print %item : i64
  }
  return
}
