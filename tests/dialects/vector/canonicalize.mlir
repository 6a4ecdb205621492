// RUN: pydsl opt %s --canonicalize --cse | filecheck %s
// RUN: pydsl opt %s --canonicalize --cse | mlir-opt

// CHECK-LABEL: @element_of_a_splat
// CHECK-SAME: (%[[X:[^:]+]]:
// CHECK-NEXT: return %[[X]]
func.func @element_of_a_splat(%x: f32, %i: index) -> f32 {
  %0 = vector.broadcast %x : f32 to vector<2x3xf32>
  %1 = vector.transpose %0, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  %2 = vector.extract %1[%i, 1] : f32 from vector<3x2xf32>
  return %2 : f32
}

// CHECK-LABEL: @element_of_a_broadcast
// CHECK-NEXT: vector.extract %{{.+}}[2, 0] : f32 from vector<3x1xf32>
func.func @element_of_a_broadcast(%v: vector<3x1xf32>) -> f32 {
  %0 = vector.broadcast %v : vector<3x1xf32> to vector<2x3x4xf32>
  %1 = vector.extract %0[1, 2, 3] : f32 from vector<2x3x4xf32>
  return %1 : f32
}

// CHECK-LABEL: @element_just_inserted
// CHECK-SAME: %[[X:[^:]+]]: f32, %{{.+}}: f32
// CHECK-NEXT: return %[[X]]
func.func @element_just_inserted(%x: f32, %y: f32, %v: vector<4xf32>) -> f32 {
  %two = arith.constant 2 : index
  %0 = vector.insert %x, %v[%two] : f32 into vector<4xf32>
  %1 = vector.insert %y, %0[3] : f32 into vector<4xf32>
  %2 = vector.extract %1[2] : f32 from vector<4xf32>
  return %2 : f32
}

// CHECK-LABEL: @element_that_may_have_been_inserted
// CHECK-NEXT: %[[NEW:.+]] = vector.insert
// CHECK-NEXT: vector.extract %[[NEW]]
func.func @element_that_may_have_been_inserted(%x: f32, %i: index, %v: vector<4xf32>) -> f32 {
  %0 = vector.insert %x, %v[%i] : f32 into vector<4xf32>
  %1 = vector.extract %0[2] : f32 from vector<4xf32>
  return %1 : f32
}

// CHECK-LABEL: @constant_position_outside
// CHECK: vector.extract %{{.+}}[%{{.+}}]
func.func @constant_position_outside(%v: vector<4xf32>) -> f32 {
  %nine = arith.constant 9 : index
  %0 = vector.extract %v[%nine] : f32 from vector<4xf32>
  return %0 : f32
}

// CHECK-LABEL: @element_of_a_constant
// CHECK-NEXT: arith.constant 6 : i8
func.func @element_of_a_constant() -> i8 {
  %0 = arith.constant dense<[1, 2, 3, 4, 5, 6]> : vector<6xi8>
  %1 = vector.shape_cast %0 : vector<6xi8> to vector<2x3xi8>
  %2 = vector.extract %1[1, 2] : i8 from vector<2x3xi8>
  return %2 : i8
}

// CHECK-LABEL: @round_trips
// CHECK-SAME: (%[[V:[^:]+]]:
// CHECK-NEXT: return %[[V]]
func.func @round_trips(%v: vector<2xi32>) -> vector<2xi32> {
  %0 = vector.bitcast %v : vector<2xi32> to vector<8xi8>
  %1 = vector.bitcast %0 : vector<8xi8> to vector<2xi32>
  %2:2 = vector.to_elements %1 : vector<2xi32>
  %3 = vector.from_elements %2#0, %2#1 : vector<2xi32>
  %4 = vector.shuffle %1, %3 [2, 3] : vector<2xi32>, vector<2xi32>
  return %4 : vector<2xi32>
}

// CHECK-LABEL: @two_transposes
// CHECK-NEXT: [0, 2, 1]
// CHECK-NEXT: return
func.func @two_transposes(%v: vector<2x3x4xf32>) -> vector<2x4x3xf32> {
  %0 = vector.transpose %v, [1, 2, 0] : vector<2x3x4xf32> to vector<3x4x2xf32>
  %1 = vector.transpose %0, [2, 1, 0] : vector<3x4x2xf32> to vector<2x4x3xf32>
  return %1 : vector<2x4x3xf32>
}

// CHECK-LABEL: @masks_of_all_and_of_none
// CHECK: vector.load
// CHECK-NEXT: vector.reduction
// CHECK-NEXT: return
func.func @masks_of_all_and_of_none(%a: memref<?xf32>, %i: index, %v: vector<4xf32>) -> f32 {
  %nine = arith.constant 9 : index
  %negative = arith.constant -1 : index
  %all = vector.create_mask %nine : vector<4xi1>
  %none = vector.create_mask %negative : vector<4xi1>
  %0 = vector.maskedload %a[%i], %all, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %a[%i], %none, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  %1 = vector.mask %all { vector.reduction <add>, %0 : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return %1 : f32
}

// CHECK-LABEL: @scalable_mask_of_known_size
// CHECK: vector.create_mask
func.func @scalable_mask_of_known_size() -> vector<[4]xi1> {
  %four = arith.constant 4 : index
  %0 = vector.create_mask %four : vector<[4]xi1>
  return %0 : vector<[4]xi1>
}

// CHECK-LABEL: @transfer_known_to_fit
// CHECK: in_bounds = [true, false]
func.func @transfer_known_to_fit(%a: memref<4x4xf32>, %x: f32) -> vector<2x3xf32> {
  %two = arith.constant 2 : index
  %0 = vector.transfer_read %a[%two, %two], %x : memref<4x4xf32>, vector<2x3xf32>
  return %0 : vector<2x3xf32>
}

// CHECK-LABEL: @masked_op_is_not_its_unmasked_twin
// CHECK: vector.mask %{{.+}} { vector.reduction
func.func @masked_op_is_not_its_unmasked_twin(%v: vector<4xf32>, %m: vector<4xi1>) -> (f32, f32) {
  %0 = vector.reduction <add>, %v : vector<4xf32> into f32
  %1 = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return %0, %1 : f32, f32
}
