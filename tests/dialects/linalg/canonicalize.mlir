// RUN: pydsl opt %s --canonicalize | filecheck %s
// RUN: pydsl opt %s --canonicalize | mlir-opt

#same = affine_map<(i) -> (i)>
#whole = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>

// CHECK-LABEL: @repeated_and_unused_inputs
// CHECK: ins(%{{[^,]+}} : memref<?xf32>) outs
// CHECK-NEXT: ^bb0(%[[X:.+]]: f32, %{{.+}}: f32):
// CHECK-NEXT: arith.mulf %[[X]], %[[X]]
func.func @repeated_and_unused_inputs(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  linalg.generic {indexing_maps = [#same, #same, #same, #same], iterator_types = ["parallel"]}
      ins(%a, %b, %a : memref<?xf32>, memref<?xf32>, memref<?xf32>) outs(%c : memref<?xf32>) {
  ^bb0(%x: f32, %unused: f32, %y: f32, %old: f32):
    %product = arith.mulf %x, %y : f32
    linalg.yield %product : f32
  }
  return
}

// CHECK-LABEL: @unused_input_that_gives_an_extent
// CHECK: ins(%{{.+}} : memref<?x?xf32>)
func.func @unused_input_that_gives_an_extent(%a: memref<?x?xf32>, %c: memref<?xf32>) {
  linalg.generic {indexing_maps = [#whole, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : memref<?x?xf32>) outs(%c : memref<?xf32>) {
  ^bb0(%unused: f32, %old: f32):
    %doubled = arith.addf %old, %old : f32
    linalg.yield %doubled : f32
  }
  return
}

// CHECK-LABEL: @cast_of_memref
// CHECK-NEXT: linalg.copy ins(%{{.+}} : memref<4xf32>) outs(%{{.+}} : memref<?xf32>)
func.func @cast_of_memref(%a: memref<4xf32>, %b: memref<?xf32>) {
  %0 = memref.cast %a : memref<4xf32> to memref<?xf32>
  linalg.copy ins(%0 : memref<?xf32>) outs(%b : memref<?xf32>)
  return
}

// CHECK-LABEL: @casts_that_hide_a_conflict
// CHECK: linalg.copy ins(%{{.+}} : memref<?xf32>) outs(%{{.+}} : memref<5xf32>)
func.func @casts_that_hide_a_conflict(%a: memref<4xf32>, %b: memref<5xf32>) {
  %0 = memref.cast %a : memref<4xf32> to memref<?xf32>
  linalg.copy ins(%0 : memref<?xf32>) outs(%b : memref<5xf32>)
  return
}

// CHECK-LABEL: @cast_under_an_op_that_needs_equal_types
// CHECK: linalg.map { math.exp } ins(%{{.+}} : memref<?xf32>)
func.func @cast_under_an_op_that_needs_equal_types(%a: memref<4xf32>, %b: memref<?xf32>) {
  %0 = memref.cast %a : memref<4xf32> to memref<?xf32>
  linalg.map { math.exp } ins(%0 : memref<?xf32>) outs(%b : memref<?xf32>)
  return
}

// CHECK-LABEL: @cast_of_tensor_output
// CHECK-NEXT: %[[FILLED:.+]] = linalg.fill {{.+}} -> tensor<4xf32>
// CHECK-NEXT: tensor.cast %[[FILLED]]
func.func @cast_of_tensor_output(%a: tensor<4xf32>, %x: f32) -> tensor<?xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = linalg.fill ins(%x : f32) outs(%0 : tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @copies_that_do_nothing
// CHECK-NEXT: return
func.func @copies_that_do_nothing(%a: memref<4xf32>, %b: memref<0xf32>, %c: memref<0xf32>) {
  linalg.copy ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  linalg.copy ins(%b : memref<0xf32>) outs(%c : memref<0xf32>)
  return
}

// CHECK-LABEL: @transpose_in_place
// CHECK-NEXT: linalg.transpose
func.func @transpose_in_place(%a: memref<4x4xf32>) {
  linalg.transpose ins(%a : memref<4x4xf32>) outs(%a : memref<4x4xf32>) permutation = [1, 0]
  return
}

// CHECK-LABEL: @two_transposes
// CHECK-NEXT: permutation = [0, 2, 1]
// CHECK-NEXT: return
func.func @two_transposes(%a: tensor<2x3x4xf32>, %b: tensor<3x4x2xf32>, %c: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %0 = linalg.transpose ins(%a : tensor<2x3x4xf32>) outs(%b : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  %1 = linalg.transpose ins(%0 : tensor<3x4x2xf32>) outs(%c : tensor<2x4x3xf32>) permutation = [2, 1, 0]
  return %1 : tensor<2x4x3xf32>
}

// CHECK-LABEL: @unpack_of_pack
// CHECK-SAME: (%[[A:[^:]+]]:
// CHECK-NEXT: return %[[A]]
func.func @unpack_of_pack(%a: tensor<6xf32>, %p: tensor<2x3xf32>, %b: tensor<6xf32>) -> tensor<6xf32> {
  %0 = linalg.pack %a inner_dims_pos = [0] inner_tiles = [3] into %p : tensor<6xf32> -> tensor<2x3xf32>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [3] into %b : tensor<2x3xf32> -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @counter_of_a_loop_that_runs_once
// CHECK-NOT: linalg.index 0
// CHECK: linalg.index 1
func.func @counter_of_a_loop_that_runs_once(%a: memref<1x?xindex>) {
  linalg.generic {indexing_maps = [#whole], iterator_types = ["parallel", "parallel"]} outs(%a : memref<1x?xindex>) {
  ^bb0(%old: index):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %sum = arith.addi %i, %j : index
    linalg.yield %sum : index
  }
  return
}
