// RUN: pydsl opt %s --linalg-drop-unit-axes --canonicalize | mlir-opt | filecheck %s

#both = affine_map<(i, j) -> (i, j)>
#first = affine_map<(i, j) -> (i, 0)>

// CHECK-LABEL: @between_generics
// CHECK-NOT:     x1xf32
// CHECK:         iterator_types = ["parallel"]
// CHECK-NOT:     x1xf32
// CHECK:         return
func.func @between_generics(%x: tensor<4xf32>, %out: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %column = tensor.expand_shape %x [[0, 1]] output_shape [4, 1] : tensor<4xf32> into tensor<4x1xf32>
  %empty = tensor.empty() : tensor<4x1xf32>
  %roots = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%column : tensor<4x1xf32>) outs(%empty : tensor<4x1xf32>) {
  ^bb0(%a: f32, %_: f32):
    %r = math.sqrt %a : f32
    linalg.yield %r : f32
  } -> tensor<4x1xf32>
  %sums = linalg.generic {indexing_maps = [#first, #both], iterator_types = ["parallel", "parallel"]}
      ins(%roots : tensor<4x1xf32>) outs(%out : tensor<4x3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<4x3xf32>
  return %sums : tensor<4x3xf32>
}

// CHECK-LABEL: @returned
// CHECK:         } -> tensor<4x1xf32>
func.func @returned(%x: tensor<4x1xf32>) -> tensor<4x1xf32> {
  %roots = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<4x1xf32>) outs(%x : tensor<4x1xf32>) {
  ^bb0(%a: f32, %_: f32):
    %r = math.sqrt %a : f32
    linalg.yield %r : f32
  } -> tensor<4x1xf32>
  return %roots : tensor<4x1xf32>
}
