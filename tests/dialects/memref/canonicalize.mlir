// RUN: pydsl opt %s --canonicalize | filecheck %s
// RUN: pydsl opt %s --canonicalize --cse | mlir-opt

// CHECK-LABEL: @extents
// CHECK:         %[[OWN:.+]] = memref.dim %arg0, %c0
// CHECK-NEXT:    return %arg1, %arg2, %[[OWN]]
func.func @extents(%m: memref<?x?xf32>, %n: index, %k: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc(%n) : memref<4x?xf32>
  %s = memref.subview %m[0, 0][1, %k][1, 1] : memref<?x?xf32> to memref<?xf32, strided<[1]>>
  %t = memref.transpose %m (i, j) -> (j, i) : memref<?x?xf32> to memref<?x?xf32, strided<[1, ?]>>
  %x = memref.dim %a, %c1 : memref<4x?xf32>
  %y = memref.dim %s, %c0 : memref<?xf32, strided<[1]>>
  %z = memref.dim %t, %c1 : memref<?x?xf32, strided<[1, ?]>>
  return %x, %y, %z : index, index, index
}

// CHECK-LABEL: @casts
// CHECK-NEXT:    memref.load %arg0[%arg1] : memref<4xf32>
func.func @casts(%m: memref<4xf32>, %i: index) -> f32 {
  %any = memref.cast %m : memref<4xf32> to memref<*xf32>
  %back = memref.cast %any : memref<*xf32> to memref<?xf32, strided<[?], offset: ?>>
  %x = memref.load %back[%i] : memref<?xf32, strided<[?], offset: ?>>
  return %x : f32
}

// CHECK-LABEL: @promise_of_contiguity_stays
// CHECK-NEXT:    memref.cast
func.func @promise_of_contiguity_stays(%m: memref<?x?xf32, strided<[?, 1]>>, %i: index) -> f32 {
  %plain = memref.cast %m : memref<?x?xf32, strided<[?, 1]>> to memref<?x?xf32>
  %x = memref.load %plain[%i, %i] : memref<?x?xf32>
  return %x : f32
}

// CHECK-LABEL: @conflicting_extents_stay_dynamic
// CHECK:         memref.copy {{.*}} : memref<?xf32> to memref<?xf32>
func.func @conflicting_extents_stay_dynamic(%a: memref<3xf32>, %b: memref<4xf32>) {
  %x = memref.cast %a : memref<3xf32> to memref<?xf32>
  %y = memref.cast %b : memref<4xf32> to memref<?xf32>
  memref.copy %x, %y : memref<?xf32> to memref<?xf32>
  return
}

// CHECK-LABEL: @static_slice
// CHECK-NEXT:    memref.subview %arg0[1] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 1>>
func.func @static_slice(%m: memref<4xf32>) -> memref<?xf32, strided<[?], offset: ?>> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %s = memref.subview %m[%c1][%c2][%c1] : memref<4xf32> to memref<?xf32, strided<[?], offset: ?>>
  return %s : memref<?xf32, strided<[?], offset: ?>>
}

// CHECK-LABEL: @empty_slice_keeps_its_offset
// CHECK:         memref.subview %arg0[%c1] [0] [1]
func.func @empty_slice_keeps_its_offset(%m: memref<1xf32>) -> memref<?xf32, strided<[1], offset: ?>> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %s = memref.subview %m[%c1][%c0][1] : memref<1xf32> to memref<?xf32, strided<[1], offset: ?>>
  return %s : memref<?xf32, strided<[1], offset: ?>>
}

// CHECK-LABEL: @whole_slice
// CHECK:         memref.load %arg0[%arg1]
// CHECK:         memref.subview %arg0{{.*}} {test.mark}
func.func @whole_slice(%m: memref<?xf32>, %i: index) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  %s = memref.subview %m[0][%n][1] : memref<?xf32> to memref<?xf32, strided<[1]>>
  %x = memref.load %s[%i] : memref<?xf32, strided<[1]>>
  %marked = memref.subview %m[0][%n][1] {test.mark} : memref<?xf32> to memref<?xf32, strided<[1]>>
  memref.store %x, %marked[%i] : memref<?xf32, strided<[1]>>
  return
}

// CHECK-LABEL: @only_written
// CHECK-NEXT:    return
func.func @only_written(%m: memref<4xf32>, %x: f32, %i: index) {
  %a = memref.alloc() : memref<4xf32>
  memref.copy %m, %a : memref<4xf32> to memref<4xf32>
  memref.store %x, %a[%i] : memref<4xf32>
  memref.dealloc %a : memref<4xf32>
  return
}

// CHECK-LABEL: @stored_buffer_escapes
// CHECK:         memref.store %arg1
func.func @stored_buffer_escapes(%cell: memref<memref<f32>>, %x: f32) {
  %a = memref.alloc() : memref<f32>
  memref.store %x, %a[] : memref<f32>
  memref.store %a, %cell[] : memref<memref<f32>>
  return
}

// CHECK-LABEL: @metadata
// CHECK:         return %arg2, %arg1, %c0, %arg1
func.func @metadata(%m: memref<?xf32>, %n: index, %k: index) -> (index, index, index, index) {
  %v = memref.reinterpret_cast %m to offset: [%k], sizes: [4], strides: [%n] : memref<?xf32> to memref<4xf32, strided<[?], offset: ?>>
  %p:4 = memref.extract_strided_metadata %v : memref<4xf32, strided<[?], offset: ?>> -> memref<f32>, index, index, index
  %a = memref.alloc(%n) : memref<?xf32>
  %q:4 = memref.extract_strided_metadata %a : memref<?xf32> -> memref<f32>, index, index, index
  return %p#1, %p#3, %q#1, %q#2 : index, index, index, index
}

// CHECK-LABEL: @reassembled
// CHECK-NEXT:    return %arg0
func.func @reassembled(%m: memref<?xf32, strided<[?]>>) -> memref<?xf32, strided<[?]>> {
  %p:4 = memref.extract_strided_metadata %m : memref<?xf32, strided<[?]>> -> memref<f32>, index, index, index
  %v = memref.reinterpret_cast %p#0 to offset: [0], sizes: [%p#2], strides: [%p#3] : memref<f32> to memref<?xf32, strided<[?]>>
  return %v : memref<?xf32, strided<[?]>>
}
