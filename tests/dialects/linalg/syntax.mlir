// RUN: pydsl opt %s | pydsl opt | filecheck %s
// RUN: pydsl opt %s --mlir-print-op-generic | pydsl opt | filecheck %s

#whole = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>
#ik = affine_map<(i, j, k) -> (i, k)>
#jk = affine_map<(i, j, k) -> (j, k)>
#ij = affine_map<(i, j, k) -> (i, j)>

// CHECK-LABEL: @generic
// CHECK: linalg.generic {doc = "row sums", indexing_maps = [#{{.+}}, #{{.+}}], iterator_types = ["parallel", "reduction"]}
// CHECK-SAME: attrs = {tag}
func.func @generic(%a: tensor<?x3xindex>, %b: tensor<?xindex>) -> tensor<?xindex> {
  %0 = linalg.generic {indexing_maps = [#whole, #rows], iterator_types = ["parallel", "reduction"], doc = "row sums"}
      ins(%a : tensor<?x3xindex>) outs(%b : tensor<?xindex>) attrs = {tag} {
  ^bb0(%x: index, %total: index):
    %j = linalg.index 1 : index
    %weighted = arith.muli %x, %j : index
    %sum = arith.addi %weighted, %total : index
    linalg.yield %sum : index
  } -> tensor<?xindex>
  return %0 : tensor<?xindex>
}

// CHECK-LABEL: @short_and_long_bodies
// CHECK: linalg.map { arith.subf }
// CHECK: linalg.map { math.exp {fastmath = #arith.fastmath<fast>} }
// CHECK: linalg.map ins
// CHECK: linalg.reduce { arith.subf }
// CHECK: linalg.reduce ins
func.func @short_and_long_bodies(%a: tensor<2x3xf32>, %v: tensor<2xf32>) {
  %0 = linalg.map { arith.subf } ins(%a, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%a : tensor<2x3xf32>)
  %1 = linalg.map { math.exp {fastmath = #arith.fastmath<fast>} } ins(%a : tensor<2x3xf32>) outs(%a : tensor<2x3xf32>)
  %2 = linalg.map ins(%a, %0 : tensor<2x3xf32>, tensor<2x3xf32>) outs(%a : tensor<2x3xf32>) {tag}
    (%x: f32, %y: f32, %old: f32) {
      %swapped = arith.subf %y, %x : f32
      linalg.yield %swapped : f32
    }
  %3 = linalg.reduce { arith.subf } ins(%a : tensor<2x3xf32>) outs(%v : tensor<2xf32>) dimensions = [1]
  %4:2 = linalg.reduce ins(%a, %0 : tensor<2x3xf32>, tensor<2x3xf32>) outs(%v, %3 : tensor<2xf32>, tensor<2xf32>) dimensions = [1] {tag}
    (%x: f32, %y: f32, %first: f32, %second: f32) {
      linalg.yield %y, %first : f32, f32
    }
  return
}

// CHECK-LABEL: @rearrangements
// CHECK: permutation = [1, 0]
// CHECK: dimensions = [1]
func.func @rearrangements(%a: memref<2x3xi8>, %b: memref<3x2xi8>, %v: memref<2xi8>, %x: i8) {
  linalg.transpose ins(%a : memref<2x3xi8>) outs(%b : memref<3x2xi8>) permutation = [1, 0]
  linalg.broadcast ins(%v : memref<2xi8>) outs(%a : memref<2x3xi8>) dimensions = [1]
  linalg.fill {tag} ins(%x : i8) outs(%v : memref<2xi8>)
  return
}

// CHECK-LABEL: @explicit_maps
// CHECK: linalg.matmul indexing_maps = [{{.+}}] {cast = #linalg.type_fn<cast_unsigned>}
// CHECK: linalg.contract indexing_maps
// CHECK: linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps
// CHECK: linalg.elementwise kind=#linalg.elementwise_kind<mul> ins
func.func @explicit_maps(%a: memref<2x3xi8>, %c: memref<2x2xi32>, %v: memref<2xi32>) {
  linalg.matmul indexing_maps = [#ik, #jk, #ij] {cast = #linalg.type_fn<cast_unsigned>}
    ins(%a, %a : memref<2x3xi8>, memref<2x3xi8>) outs(%c : memref<2x2xi32>)
  linalg.contract indexing_maps = [#ik, #jk, #ij]
    ins(%a, %a : memref<2x3xi8>, memref<2x3xi8>) outs(%c : memref<2x2xi32>)
  linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps = [#whole, #rows, #whole]
    ins(%c, %v : memref<2x2xi32>, memref<2xi32>) outs(%c : memref<2x2xi32>)
  linalg.elementwise kind=#linalg.elementwise_kind<mul>
    ins(%v, %v : memref<2xi32>, memref<2xi32>) outs(%v : memref<2xi32>)
  return
}

// CHECK-LABEL: @tiles
// CHECK: padding_value(%{{.+}} : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, %{{.+}}]
func.func @tiles(%a: tensor<5x7xf32>, %p: tensor<?x3x2x?xf32>, %n: index, %zero: f32) {
  %0 = linalg.pack %a padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
    inner_tiles = [2, %n] into %p : tensor<5x7xf32> -> tensor<?x3x2x?xf32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
    inner_tiles = [2, %n] into %a : tensor<?x3x2x?xf32> -> tensor<5x7xf32>
  %2 = linalg.softmax dimension(1) ins(%1 : tensor<5x7xf32>) outs(%a : tensor<5x7xf32>) -> tensor<5x7xf32>
  return
}

// CHECK-LABEL: @winograd
// CHECK: fmr(F_4_3)
func.func @winograd(%filter: tensor<7x3x3x2xf32>, %f: tensor<6x6x2x7xf32>, %image: tensor<1x10x14x2xf32>,
                    %tiles: tensor<6x6x2x3x1x2xf32>, %result: tensor<1x8x12x2xf32>) {
  %0 = linalg.winograd_filter_transform fmr(F_4_3) ins(%filter : tensor<7x3x3x2xf32>) outs(%f : tensor<6x6x2x7xf32>) -> tensor<6x6x2x7xf32>
  %1 = linalg.winograd_input_transform fmr(F_4_3) ins(%image : tensor<1x10x14x2xf32>) outs(%tiles : tensor<6x6x2x3x1x2xf32>) -> tensor<6x6x2x3x1x2xf32>
  %2 = linalg.winograd_output_transform fmr(F_4_3) ins(%1 : tensor<6x6x2x3x1x2xf32>) outs(%result : tensor<1x8x12x2xf32>) -> tensor<1x8x12x2xf32>
  return
}
