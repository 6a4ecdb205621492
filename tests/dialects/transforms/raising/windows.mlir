// RUN: pydsl opt %s --linalg-raise-loops --canonicalize | mlir-opt | filecheck %s

#same = affine_map<(i) -> (i)>

// CHECK:       affine_map<(d0, d1) -> (d0 * 2 + d1)>
// CHECK-LABEL: @strided_filter
// CHECK-NEXT:    tensor.extract_slice %{{.+}}[0] [9] [1]
// CHECK-NEXT:    iterator_types = ["parallel", "reduction"]
func.func @strided_filter(%x: tensor<12xf32>, %w: tensor<3xf32>, %start: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %end = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %start) -> tensor<4xf32> {
    %weight = tensor.extract %w[%i] : tensor<3xf32>
    %part = tensor.extract_slice %x[%i] [4] [2] : tensor<12xf32> to tensor<4xf32>
    %next = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
        ins(%part : tensor<4xf32>) outs(%sum : tensor<4xf32>) {
    ^bb0(%a: f32, %total: f32):
      %term = arith.mulf %weight, %a : f32
      %r = arith.addf %total, %term : f32
      linalg.yield %r : f32
    } -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %end : tensor<4xf32>
}

// Horner's rule depends on the order of the steps.
// CHECK-LABEL: @recurrence
// CHECK:         scf.for
func.func @recurrence(%x: tensor<12xf32>, %w: tensor<3xf32>, %start: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %end = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %start) -> tensor<4xf32> {
    %weight = tensor.extract %w[%i] : tensor<3xf32>
    %part = tensor.extract_slice %x[%i] [4] [2] : tensor<12xf32> to tensor<4xf32>
    %next = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
        ins(%part : tensor<4xf32>) outs(%sum : tensor<4xf32>) {
    ^bb0(%a: f32, %total: f32):
      %term = arith.mulf %weight, %total : f32
      %r = arith.addf %a, %term : f32
      linalg.yield %r : f32
    } -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %end : tensor<4xf32>
}
