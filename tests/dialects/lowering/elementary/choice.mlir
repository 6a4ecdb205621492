// RUN: pydsl opt %s --math-polynomial-approximation | filecheck %s --check-prefixes CHECK,VECTORS
// RUN: pydsl opt %s --math-polynomial-approximation=scalars | filecheck %s --check-prefixes CHECK,SCALARS
// RUN: pydsl opt %s --math-polynomial-approximation=scalars | mlir-opt

// A loop's remainder must give the same bits as its vector part.
// CHECK-LABEL: @vector_and_remainder
// CHECK-COUNT-2: call @math.exp.vector.4xf32
// CHECK-NEXT:    call @math.exp.f32
// CHECK-NEXT:    math.log
func.func @vector_and_remainder(%v: vector<4xf32>, %x: f32) {
  %0 = math.exp %v : vector<4xf32>
  %1 = math.exp %0 : vector<4xf32>
  %2 = math.exp %x : f32
  %3 = math.log %x : f32
  return
}

// CHECK-LABEL: @simple_loop
// VECTORS:       math.exp %
// SCALARS:       call @math.exp.f32
func.func @simple_loop(%m: memref<?xf32>, %start: index, %stop: index, %step: index) {
  scf.for %i = %start to %stop step %step {
    %x = memref.load %m[%i] : memref<?xf32>
    %y = math.exp %x : f32
    memref.store %y, %m[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @recurrence
// CHECK:         math.exp %
func.func @recurrence(%first: f32, %start: index, %stop: index, %step: index) -> f32 {
  %last = scf.for %i = %start to %stop step %step iter_args(%x = %first) -> f32 {
    %y = math.exp %x : f32
    scf.yield %y : f32
  }
  return %last : f32
}

// CHECK-LABEL: @cube
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT:    return
func.func @cube(%v: vector<4xf32>) -> vector<4xf32> {
  %three = arith.constant dense<3.0> : vector<4xf32>
  %cube = math.powf %v, %three : vector<4xf32>
  return %cube : vector<4xf32>
}

// CHECK-LABEL: @sine
func.func @sine(%v: vector<2x2xf64>) -> vector<2x2xf64> {
  %sine = math.sin %v : vector<2x2xf64>
  return %sine : vector<2x2xf64>
}

// CHECK:       func.func private @math.exp.vector.4xf32({{.*}} attributes {llvm.readnone}
// CHECK-NOT:   func.func private @math.exp.vector.4xf32
// CHECK:       func.func private @math.sin.vector.2x2xf64(
// CHECK:         vector.reduction <or>
// CHECK-NEXT:    cf.cond_br {{.*}} weights([1, 2000])
// CHECK:       func.func private @math.sin.vector.2x2xf64.rare({{.*}} no_inline
// CHECK-NEXT:    math.sin
