// RUN: pydsl opt %s --canonicalize | filecheck %s
// RUN: pydsl opt %s --canonicalize --cse | mlir-opt

// CHECK-LABEL: @extent
// CHECK-NEXT:    return %arg0
func.func @extent(%n: index, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %e = tensor.empty(%n) : tensor<?xf32>
  %t = tensor.insert %x into %e[%c0] : tensor<?xf32>
  %d = tensor.dim %t, %c0 : tensor<?xf32>
  return %d : index
}

// CHECK-LABEL: @known_elements
// CHECK:         %[[THREE:.+]] = arith.constant 3 : index
// CHECK:         return %[[THREE]], %arg1, %arg0, %arg1
func.func @known_elements(%i: index, %j: index) -> (index, index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xindex>
  %a = tensor.extract %table[%c1, %c0] : tensor<2x2xindex>
  %pair = tensor.from_elements %i, %j : tensor<2xindex>
  %b = tensor.extract %pair[%c1] : tensor<2xindex>
  %changed = tensor.insert %i into %pair[%j] : tensor<2xindex>
  %c = tensor.extract %changed[%j] : tensor<2xindex>
  %count = tensor.generate {
  ^bb0(%k: index):
    tensor.yield %k : index
  } : tensor<9xindex>
  %d = tensor.extract %count[%j] : tensor<9xindex>
  return %a, %b, %c, %d : index, index, index, index
}

// CHECK-LABEL: @out_of_bounds_is_not_folded
// CHECK:         tensor.extract
func.func @out_of_bounds_is_not_folded() -> i8 {
  %c2 = arith.constant 2 : index
  %table = arith.constant dense<[1, 2]> : tensor<2xi8>
  %x = tensor.extract %table[%c2] : tensor<2xi8>
  return %x : i8
}

// CHECK-LABEL: @slices_cancel
// CHECK-NEXT:    return %arg0, %arg1
func.func @slices_cancel(%t: tensor<8xf32>, %part: tensor<2xf32>, %i: index) -> (tensor<8xf32>, tensor<2xf32>) {
  %out = tensor.extract_slice %t[%i][2][1] : tensor<8xf32> to tensor<2xf32>
  %same = tensor.insert_slice %out into %t[%i][2][1] : tensor<2xf32> into tensor<8xf32>
  %in = tensor.insert_slice %part into %t[%i][2][1] : tensor<2xf32> into tensor<8xf32>
  %back = tensor.extract_slice %in[%i][2][1] : tensor<8xf32> to tensor<2xf32>
  return %same, %back : tensor<8xf32>, tensor<2xf32>
}

// CHECK-LABEL: @static_sizes
// CHECK:         tensor.empty() : tensor<3xf32>
// CHECK:         tensor.pad %{{.+}} low[3] high[0]
// CHECK:         tensor<3xf32> to tensor<6xf32>
func.func @static_sizes(%x: f32) -> tensor<?xf32> {
  %c3 = arith.constant 3 : index
  %e = tensor.empty(%c3) : tensor<?xf32>
  %p = tensor.pad %e low[%c3] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p : tensor<?xf32>
}

// CHECK-LABEL: @conflicting_casts_stay
// CHECK-COUNT-2: tensor.cast
func.func @conflicting_casts_stay(%t: tensor<3xf32>) -> tensor<4xf32> {
  %a = tensor.cast %t : tensor<3xf32> to tensor<?xf32>
  %b = tensor.cast %a : tensor<?xf32> to tensor<4xf32>
  return %b : tensor<4xf32>
}

// CHECK-LABEL: @regrouping
// CHECK:         %[[OTHER:.+]] = tensor.expand_shape
// CHECK-NEXT:    return %arg0, %[[OTHER]]
func.func @regrouping(%t: tensor<?x4xf32>, %u: tensor<?x?xf32>, %n: index) -> (tensor<?x4xf32>, tensor<?x?xf32>) {
  %a = tensor.collapse_shape %t [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %b = tensor.expand_shape %a [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  %c = tensor.collapse_shape %u [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %d = tensor.expand_shape %c [[0, 1]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %b, %d : tensor<?x4xf32>, tensor<?x?xf32>
}
