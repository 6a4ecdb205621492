// RUN: pydsl opt %s --linalg-raise-gathers --canonicalize | mlir-opt | filecheck %s

// CHECK:       affine_map<(d0, d1) -> (d0 + d1)>
// CHECK-LABEL: @windows
// CHECK-NEXT:    linalg.generic {{.*}} ins(%arg0 : tensor<6xf32>)
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      linalg.index 0
// CHECK-NEXT:      tensor.extract %arg0
// CHECK-NEXT:      arith.subf
func.func @windows(%x: tensor<6xf32>, %out: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]} outs(%out : tensor<4x3xf32>) {
  ^bb0(%_: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %sum = arith.addi %i, %j : index
    %item = tensor.extract %x[%sum] : tensor<6xf32>
    // As an input, this would give the loop six iterations.
    %first = tensor.extract %x[%i] : tensor<6xf32>
    %rise = arith.subf %item, %first : f32
    linalg.yield %rise : f32
  } -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}
