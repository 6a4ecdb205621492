// RUN: pydsl opt %s --canonicalize | filecheck %s
// RUN: pydsl opt %s --canonicalize --cse | mlir-opt

// CHECK: #[[LEAST:.+]] = affine_map<()[s0, s1] -> (s0, s1, 8)>

// CHECK-LABEL: @merged_subscripts
// CHECK-NEXT:    affine.for %arg3 = 0 to 6 {
// CHECK-NEXT:      affine.store %arg2, %arg0[%arg3 * 2 + symbol(%arg1) + 3]
func.func @merged_subscripts(%m: memref<?xf32>, %n: index, %x: f32) {
  %c3 = arith.constant 3 : index
  affine.for %i = 0 to min affine_map<()[s0] -> (s0 * 2, 7)>()[%c3] {
    %a = affine.apply affine_map<(d0, d1) -> (d0 * 4 + d1 * 2)>(%i, %n)
    %b = affine.apply affine_map<(d0)[s0] -> (d0 floordiv 2 + s0)>(%a)[%c3]
    affine.store %x, %m[%b] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @extrema
// CHECK:         %[[MIN:.+]] = affine.min #[[LEAST]]()[%arg0, %arg1]
// CHECK-NEXT:    return %[[MIN]], %arg0
func.func @extrema(%a: index, %b: index) -> (index, index) {
  %inner = affine.min affine_map<(d0, d1) -> (d0, d1)>(%a, %b)
  %outer = affine.min affine_map<(d0) -> (d0, 8)>(%inner)
  %same = affine.max affine_map<(d0) -> (d0 - 1, d0)>(%a)
  return %outer, %same : index, index
}

// CHECK-LABEL: @division_by_zero_stays
// CHECK:         affine.apply
func.func @division_by_zero_stays() -> index {
  %c0 = arith.constant 0 : index
  %r = affine.apply affine_map<()[s0] -> (4 floordiv s0)>()[%c0]
  return %r : index
}

// CHECK-LABEL: @decided_control
// CHECK-NEXT:    return %arg0, %arg1
func.func @decided_control(%x: f32, %y: f32) -> (f32, f32) {
  %c1 = arith.constant 1 : index
  %a = affine.for %i = 4 to 4 iter_args(%s = %x) -> f32 {
    %t = arith.addf %s, %y : f32
    affine.yield %t : f32
  }
  %b = affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%c1) -> f32 {
    affine.yield %x : f32
  } else {
    affine.yield %y : f32
  }
  return %a, %b : f32, f32
}

// CHECK-LABEL: @round_trip
// CHECK:         %[[MIXED:.+]]:2 = affine.delinearize_index
// CHECK-NEXT:    return %arg1, %[[MIXED]]#1
func.func @round_trip(%i: index, %j: index) -> (index, index) {
  %a = affine.linearize_index disjoint [%i, %j] by (4, 8) : index
  %b:2 = affine.delinearize_index %a into (4, 8) : index, index
  %c = affine.linearize_index [%i, %j] by (4, 8) : index
  %d:2 = affine.delinearize_index %c into (4, 8) : index, index
  return %b#1, %d#1 : index, index
}
