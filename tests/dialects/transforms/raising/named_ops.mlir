// RUN: pydsl opt %s --linalg-specialize-generic-ops | mlir-opt | filecheck %s

// CHECK-LABEL: @transpose
// CHECK-NEXT:    linalg.transpose {{.*}} permutation = [2, 0, 1]
func.func @transpose(%x0: tensor<2x3x4xf32>, %out: tensor<4x2x3xf32>) -> tensor<4x2x3xf32> {
  %r = linalg.generic {
      indexing_maps = [
        affine_map<(a, b, c) -> (b, c, a)>,
        affine_map<(a, b, c) -> (a, b, c)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x0 : tensor<2x3x4xf32>) outs(%out : tensor<4x2x3xf32>) {
  ^bb0(%e0: f32, %old: f32):
    linalg.yield %e0 : f32
  } -> tensor<4x2x3xf32>
  return %r : tensor<4x2x3xf32>
}

// CHECK-LABEL: @broadcast
// CHECK-NEXT:    linalg.broadcast {{.*}} dimensions = [1]
func.func @broadcast(%x0: tensor<2x4xf32>, %out: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %r = linalg.generic {
      indexing_maps = [
        affine_map<(a, b, c) -> (a, c)>,
        affine_map<(a, b, c) -> (a, b, c)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x0 : tensor<2x4xf32>) outs(%out : tensor<2x3x4xf32>) {
  ^bb0(%e0: f32, %old: f32):
    linalg.yield %e0 : f32
  } -> tensor<2x3x4xf32>
  return %r : tensor<2x3x4xf32>
}

// CHECK-LABEL: @broadcast_and_transpose
// CHECK-NEXT:    linalg.generic
func.func @broadcast_and_transpose(%x0: tensor<4x2xf32>, %out: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %r = linalg.generic {
      indexing_maps = [
        affine_map<(a, b, c) -> (c, a)>,
        affine_map<(a, b, c) -> (a, b, c)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x0 : tensor<4x2xf32>) outs(%out : tensor<2x3x4xf32>) {
  ^bb0(%e0: f32, %old: f32):
    linalg.yield %e0 : f32
  } -> tensor<2x3x4xf32>
  return %r : tensor<2x3x4xf32>
}

// CHECK-LABEL: @filter_first
// CHECK-NEXT:    linalg.conv_1d ins(%arg1, %arg0
func.func @filter_first(%x0: tensor<3xf32>, %x1: tensor<6xf32>, %out: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.generic {
      indexing_maps = [
        affine_map<(a, b) -> (b)>,
        affine_map<(a, b) -> (a + b)>,
        affine_map<(a, b) -> (a)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x0, %x1 : tensor<3xf32>, tensor<6xf32>) outs(%out : tensor<4xf32>) {
  ^bb0(%e0: f32, %e1: f32, %old: f32):
    %p = arith.mulf %e0, %e1 : f32
    %s = arith.addf %p, %old : f32
    linalg.yield %s : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @no_name_with_stride
// CHECK-NEXT:    linalg.generic
func.func @no_name_with_stride(%x0: tensor<9xf32>, %x1: tensor<3xf32>, %out: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.generic {
      indexing_maps = [
        affine_map<(a, b) -> (a * 2 + b)>,
        affine_map<(a, b) -> (b)>,
        affine_map<(a, b) -> (a)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x0, %x1 : tensor<9xf32>, tensor<3xf32>) outs(%out : tensor<4xf32>) {
  ^bb0(%e0: f32, %e1: f32, %old: f32):
    %p = arith.mulf %e0, %e1 : f32
    %s = arith.addf %p, %old : f32
    linalg.yield %s : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @pooling
// CHECK:         linalg.pooling_nwc_max {dilations = dense<3> : tensor<1xi64>, strides = dense<2>
func.func @pooling(%x0: tensor<2x10x5xf32>, %x1: tensor<2xf32>, %out: tensor<2x4x5xf32>) -> tensor<2x4x5xf32> {
  %r = linalg.generic {
      indexing_maps = [
        affine_map<(a, b, c, d) -> (a, b * 2 + d * 3, c)>,
        affine_map<(a, b, c, d) -> (d)>,
        affine_map<(a, b, c, d) -> (a, b, c)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x0, %x1 : tensor<2x10x5xf32>, tensor<2xf32>) outs(%out : tensor<2x4x5xf32>) {
  ^bb0(%e0: f32, %e1: f32, %old: f32):
    %m = arith.maximumf %old, %e0 : f32
    linalg.yield %m : f32
  } -> tensor<2x4x5xf32>
  return %r : tensor<2x4x5xf32>
}
