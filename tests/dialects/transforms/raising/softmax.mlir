// RUN: pydsl opt %s --linalg-raise-softmax --canonicalize | mlir-opt | filecheck %s

#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

// CHECK-LABEL: @rows
// CHECK-NEXT:    tensor.empty
// CHECK-NEXT:    linalg.softmax dimension(1)
// CHECK-NEXT:    return
func.func @rows(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %low = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %rows = tensor.empty() : tensor<3xf32>
  %lows = linalg.fill ins(%low : f32) outs(%rows : tensor<3xf32>) -> tensor<3xf32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<3x3xf32>) outs(%lows : tensor<3xf32>) dimensions = [1]
  %shifted = linalg.generic {indexing_maps = [#both, #row, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x, %max : tensor<3x3xf32>, tensor<3xf32>) outs(%x : tensor<3x3xf32>) {
  ^bb0(%a: f32, %b: f32, %_: f32):
    %r = arith.subf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x3xf32>
  %e = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%shifted : tensor<3x3xf32>) outs(%x : tensor<3x3xf32>) {
  ^bb0(%a: f32, %_: f32):
    %r = math.exp %a : f32
    linalg.yield %r : f32
  } -> tensor<3x3xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%rows : tensor<3xf32>) -> tensor<3xf32>
  %sum = linalg.reduce { arith.addf } ins(%e : tensor<3x3xf32>) outs(%zeros : tensor<3xf32>) dimensions = [1]
  %shares = linalg.generic {indexing_maps = [#both, #row, #both], iterator_types = ["parallel", "parallel"]}
      ins(%e, %sum : tensor<3x3xf32>, tensor<3xf32>) outs(%x : tensor<3x3xf32>) {
  ^bb0(%a: f32, %b: f32, %_: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x3xf32>
  return %shares : tensor<3x3xf32>
}

// Without `keepdims`, the sums of the rows divide the columns.
// CHECK-LABEL: @crossed
// CHECK-NOT:     linalg.softmax
func.func @crossed(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %low = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %rows = tensor.empty() : tensor<3xf32>
  %lows = linalg.fill ins(%low : f32) outs(%rows : tensor<3xf32>) -> tensor<3xf32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<3x3xf32>) outs(%lows : tensor<3xf32>) dimensions = [1]
  %shifted = linalg.generic {indexing_maps = [#both, #row, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x, %max : tensor<3x3xf32>, tensor<3xf32>) outs(%x : tensor<3x3xf32>) {
  ^bb0(%a: f32, %b: f32, %_: f32):
    %r = arith.subf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x3xf32>
  %e = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%shifted : tensor<3x3xf32>) outs(%x : tensor<3x3xf32>) {
  ^bb0(%a: f32, %_: f32):
    %r = math.exp %a : f32
    linalg.yield %r : f32
  } -> tensor<3x3xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%rows : tensor<3xf32>) -> tensor<3xf32>
  %sum = linalg.reduce { arith.addf } ins(%e : tensor<3x3xf32>) outs(%zeros : tensor<3xf32>) dimensions = [1]
  %shares = linalg.generic {indexing_maps = [#both, #column, #both], iterator_types = ["parallel", "parallel"]}
      ins(%e, %sum : tensor<3x3xf32>, tensor<3xf32>) outs(%x : tensor<3x3xf32>) {
  ^bb0(%a: f32, %b: f32, %_: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x3xf32>
  return %shares : tensor<3x3xf32>
}
