// RUN: pydsl opt %s --one-shot-bufferize=function-boundary-type-conversion=identity-layout-map --canonicalize | filecheck %s
// RUN: pydsl opt %s --one-shot-bufferize | mlir-opt

// CHECK: memref.global "private" constant @[[TABLE:.+]] : memref<2xi32> = dense<[1, 2]>

// CHECK-LABEL: @product(%arg0: memref<4x8xf32>, %arg1: memref<8x4xf32>) -> memref<4x4xf32>
// CHECK:         %[[C:.+]] = memref.alloc
// CHECK-NEXT:    linalg.fill {{.*}} outs(%[[C]] :
// CHECK-NEXT:    linalg.matmul {{.*}} outs(%[[C]] :
// CHECK-NEXT:    return %[[C]]
func.func @product(%a: tensor<4x8xf32>, %b: tensor<8x4xf32>) -> tensor<4x4xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<4x4xf32>
  %f = linalg.fill ins(%zero : f32) outs(%e : tensor<4x4xf32>) -> tensor<4x4xf32>
  %c = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x4xf32>) outs(%f : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %c : tensor<4x4xf32>
}

// CHECK-LABEL: @argument_is_copied
// CHECK-NEXT:    %[[NEW:.+]] = memref.alloc
// CHECK-NEXT:    memref.copy %arg0, %[[NEW]]
// CHECK-NEXT:    memref.store %arg1, %[[NEW]][%arg2]
// CHECK-NEXT:    memref.store %arg1, %[[NEW]][%arg3]
// CHECK-NEXT:    return %[[NEW]]
func.func @argument_is_copied(%t: tensor<4xf32>, %x: f32, %i: index, %j: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %v = tensor.insert %x into %u[%j] : tensor<4xf32>
  return %v : tensor<4xf32>
}

// CHECK-LABEL: @overwritten_needs_no_copy
// CHECK-NEXT:    memref.alloc
// CHECK-NEXT:    linalg.fill
// CHECK-NEXT:    return
func.func @overwritten_needs_no_copy(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %f = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  return %f : tensor<4xf32>
}

// CHECK-LABEL: @nested_tiles
// CHECK:         %[[ALL:.+]] = memref.alloc
// CHECK-NOT:     {{memref.alloc|memref.copy}}
// CHECK:         return %[[ALL]]
func.func @nested_tiles(%x: f32, %n: index) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %e = tensor.empty(%n) : tensor<?x8xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%all = %e) -> tensor<?x8xf32> {
    %row = tensor.extract_slice %all[%i, 0][1, 8][1, 1] : tensor<?x8xf32> to tensor<8xf32>
    %done = scf.for %j = %c0 to %c8 step %c4 iter_args(%part = %row) -> tensor<8xf32> {
      %tile = tensor.extract_slice %part[%j][4][1] : tensor<8xf32> to tensor<4xf32>
      %f = linalg.fill ins(%x : f32) outs(%tile : tensor<4xf32>) -> tensor<4xf32>
      %twice = linalg.add ins(%f, %f : tensor<4xf32>, tensor<4xf32>) outs(%f : tensor<4xf32>) -> tensor<4xf32>
      %next = tensor.insert_slice %twice into %part[%j][4][1] : tensor<4xf32> into tensor<8xf32>
      scf.yield %next : tensor<8xf32>
    }
    %next = tensor.insert_slice %done into %all[%i, 0][1, 8][1, 1] : tensor<8xf32> into tensor<?x8xf32>
    scf.yield %next : tensor<?x8xf32>
  }
  return %r : tensor<?x8xf32>
}

// CHECK-LABEL: @parallel_tiles
// CHECK:         memref.alloc
// CHECK-NEXT:    scf.forall (%arg1) in (4) {
// CHECK-NEXT:      memref.subview
// CHECK-NEXT:      linalg.fill
// CHECK-NEXT:    }
func.func @parallel_tiles(%x: f32) -> tensor<4x8xf32> {
  %e = tensor.empty() : tensor<4x8xf32>
  %r = scf.forall (%i) in (4) shared_outs(%all = %e) -> tensor<4x8xf32> {
    %row = tensor.extract_slice %all[%i, 0][1, 8][1, 1] : tensor<4x8xf32> to tensor<8xf32>
    %f = linalg.fill ins(%x : f32) outs(%row : tensor<8xf32>) -> tensor<8xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %f into %all[%i, 0][1, 8][1, 1] : tensor<8xf32> into tensor<4x8xf32>
    }
  }
  return %r : tensor<4x8xf32>
}

// CHECK-LABEL: @double_buffering
// CHECK:         scf.for
// CHECK-NEXT:      linalg.exp
// CHECK-NEXT:      scf.yield
func.func @double_buffering(%t: tensor<4xf32>, %n: index, %step: index) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %r:2 = scf.for %i = %step to %n step %step iter_args(%old = %t, %spare = %e) -> (tensor<4xf32>, tensor<4xf32>) {
    %new = linalg.exp ins(%old : tensor<4xf32>) outs(%spare : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %new, %old : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0 : tensor<4xf32>
}

// CHECK-LABEL: @overlapping_move
// CHECK:         %[[PART:.+]] = memref.alloc() : memref<2xf32>
// CHECK-NEXT:    memref.copy %{{.+}}, %[[PART]]
// CHECK:         memref.copy %[[PART]],
func.func @overlapping_move(%x: f32) -> tensor<100xf32> {
  %t = tensor.splat %x : tensor<100xf32>
  %part = tensor.extract_slice %t[0][2][1] : tensor<100xf32> to tensor<2xf32>
  %r = tensor.insert_slice %part into %t[1][2][1] : tensor<2xf32> into tensor<100xf32>
  return %r : tensor<100xf32>
}

// CHECK-LABEL: @constant_is_not_returned
// CHECK-NEXT:    %[[GLOBAL:.+]] = memref.get_global @[[TABLE]]
// CHECK-NEXT:    %[[NEW:.+]] = memref.alloc
// CHECK-NEXT:    memref.copy %[[GLOBAL]], %[[NEW]]
func.func @constant_is_not_returned() -> tensor<2xi32> {
  %t = arith.constant dense<[1, 2]> : tensor<2xi32>
  return %t : tensor<2xi32>
}

// CHECK-LABEL: @own_layout(%arg0: memref<4x4xf32, strided<[1, ?]>>, %arg1: index)
// CHECK-NEXT:    memref.load %arg0[%arg1, %arg1] {test.mark}
func.func @own_layout(%t: tensor<4x4xf32> {bufferization.buffer_layout = strided<[1, ?]>}, %i: index) -> f32 {
  %x = tensor.extract %t[%i, %i] {test.mark} : tensor<4x4xf32>
  return %x : f32
}
