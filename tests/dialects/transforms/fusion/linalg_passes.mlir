// RUN: pydsl opt %s --linalg-fuse-elementwise-ops --canonicalize | mlir-opt | filecheck %s --check-prefix=FUSE
// RUN: pydsl opt %s --linalg-tile=tile-sizes=4,0,2 --canonicalize | mlir-opt | filecheck %s --check-prefix=TILE

// FUSE-LABEL: @chain
// FUSE:         linalg.generic
// FUSE-SAME:      ins(%arg0 : tensor<8xf32>)
// FUSE:           math.exp
// FUSE-NEXT:      arith.addf
// FUSE-NOT:     linalg.generic
// TILE-LABEL: @chain
// TILE:         scf.for %[[I:.+]] = %c0 to %c8 step %c4
// TILE:           tensor.extract_slice %arg0[%[[I]]] [4] [1]
// TILE:           linalg.exp
// TILE-NEXT:      tensor.insert_slice
func.func @chain(%a: tensor<8xf32>, %o: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.exp ins(%a : tensor<8xf32>) outs(%o : tensor<8xf32>) -> tensor<8xf32>
  %1 = linalg.add ins(%0, %a : tensor<8xf32>, tensor<8xf32>) outs(%o : tensor<8xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// FUSE-LABEL: @used_twice_or_repeated
// FUSE:         linalg.exp
// FUSE-NEXT:    linalg.log
// FUSE-NEXT:    linalg.broadcast
// TILE-LABEL: @used_twice_or_repeated
// TILE-NOT:     scf.for
// TILE:         return
func.func @used_twice_or_repeated(%a: tensor<3xf32>, %o: tensor<3x3xf32>) -> (tensor<3xf32>, tensor<3x3xf32>) {
  %0 = linalg.exp ins(%a : tensor<3xf32>) outs(%a : tensor<3xf32>) -> tensor<3xf32>
  %1 = linalg.log ins(%0 : tensor<3xf32>) outs(%a : tensor<3xf32>) -> tensor<3xf32>
  %2 = linalg.broadcast ins(%1 : tensor<3xf32>) outs(%o : tensor<3x3xf32>) dimensions = [0]
  return %0, %2 : tensor<3xf32>, tensor<3x3xf32>
}

// FUSE-LABEL: @on_memrefs
// FUSE:         math.exp
// FUSE-NEXT:    arith.addf
// TILE-LABEL: @on_memrefs
// TILE:         scf.for
// TILE:           arith.minsi
// TILE:           memref.subview %arg0
func.func @on_memrefs(%a: memref<6xf32>, %total: memref<f32>) {
  %t = memref.alloc() : memref<6xf32>
  linalg.map { math.exp } ins(%a : memref<6xf32>) outs(%t : memref<6xf32>)
  linalg.reduce { arith.addf } ins(%t : memref<6xf32>) outs(%total : memref<f32>) dimensions = [0]
  return
}
