// RUN: pydsl opt %s --convert-linalg-to-loops | filecheck %s
// RUN: pydsl opt %s --convert-linalg-to-loops | mlir-opt
// RUN: pydsl opt %s --linalg-generalize-named-ops --convert-linalg-to-loops | filecheck %s

// CHECK-LABEL: @output_that_is_only_written
// CHECK: scf.for
// CHECK-NEXT: %[[X:.+]] = memref.load
// CHECK-NEXT: memref.store %[[X]]
func.func @output_that_is_only_written(%a: memref<?xf32>, %b: memref<?xf32>) {
  linalg.copy ins(%a : memref<?xf32>) outs(%b : memref<?xf32>)
  return
}

// CHECK-LABEL: @new_output_is_carried
// CHECK: %[[TOTAL:.+]] = scf.for {{.+}} iter_args
// CHECK-NOT: memref.store
// CHECK: scf.yield
// CHECK: memref.store %[[TOTAL]]
func.func @new_output_is_carried(%a: memref<?xf32>) {
  %total = memref.alloca() : memref<f32>
  linalg.dot ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%total : memref<f32>)
  return
}

// CHECK-LABEL: @restricted_output_is_carried
// CHECK: iter_args
func.func @restricted_output_is_carried(%a: memref<?xf32>, %total: memref<f32> {llvm.noalias}) {
  linalg.dot ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%total : memref<f32>)
  return
}

// CHECK-LABEL: @output_that_may_be_an_input
// CHECK-NOT: iter_args
func.func @output_that_may_be_an_input(%a: memref<?xf32>, %total: memref<f32>) {
  linalg.dot ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%total : memref<f32>)
  return
}

// CHECK-LABEL: @output_that_is_a_view_of_an_input
// CHECK-NOT: iter_args
func.func @output_that_is_a_view_of_an_input() {
  %a = memref.alloca() : memref<4xf32>
  %last = memref.subview %a[3] [1] [1] : memref<4xf32> to memref<f32, strided<[], offset: 3>>
  linalg.dot ins(%a, %a : memref<4xf32>, memref<4xf32>) outs(%last : memref<f32, strided<[], offset: 3>>)
  return
}

// CHECK-LABEL: @tensors_stay
// CHECK-NOT: scf.for
// CHECK: return
func.func @tensors_stay(%a: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
