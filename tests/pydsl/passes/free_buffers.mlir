// RUN: pydsl opt %s --convert-scf-to-cf --pydsl-free-buffers | filecheck %s
// RUN: pydsl opt %s --convert-scf-to-cf --pydsl-free-buffers | mlir-opt

// CHECK-LABEL: @a_view_keeps_its_buffer
// CHECK:         %[[BUFFER:.+]] = memref.alloc
// CHECK-NOT:     dealloc
// CHECK:         memref.load
// CHECK-NEXT:    memref.dealloc %[[BUFFER]]
// CHECK-NOT:     dealloc
// CHECK:         return
func.func @a_view_keeps_its_buffer(%i: index) -> f32 {
  %buffer = memref.alloc() : memref<4xf32>
  %view = memref.cast %buffer : memref<4xf32> to memref<?xf32>
  %x = memref.load %view[%i] : memref<?xf32>
  %y = arith.addf %x, %x : f32
  memref.dealloc %buffer : memref<4xf32>
  return %y : f32
}

// CHECK-LABEL: @results
// CHECK-SAME:    (%[[GIVEN:.+]]: memref
// CHECK-NEXT:    %[[NEW:.+]] = memref.alloc
// CHECK-NEXT:    call @pydsl.retain{{.*}}(%[[GIVEN]])
// CHECK-NEXT:    call @pydsl.retain{{.*}}(%[[NEW]])
// CHECK-NEXT:    return
func.func @results(%given: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>, memref<4xf32>) {
  %new = memref.alloc() : memref<4xf32>
  return %given, %new, %new : memref<4xf32>, memref<4xf32>, memref<4xf32>
}

// CHECK-LABEL: @a_loop_hands_its_buffer_on
// CHECK:         call @pydsl.retain
// CHECK:       ^{{.*}}, %[[OLD:.+]]: memref<4xf32>):
// CHECK:         memref.copy %[[OLD]]
// CHECK-NEXT:    memref.dealloc %[[OLD]]
// CHECK-NOT:     retain
// CHECK-NOT:     dealloc
// CHECK:         return %[[OLD]]
func.func @a_loop_hands_its_buffer_on(%first: memref<4xf32>, %n: index) -> memref<4xf32> {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  return %last : memref<4xf32>
}

// CHECK-LABEL: @dies_on_one_edge
// CHECK:         cf.cond_br %{{.*}}, ^{{.*}}, ^[[EDGE:.+]]
// CHECK-NEXT:  ^[[EDGE]]:
// CHECK-NEXT:    memref.dealloc
// CHECK:         memref.copy
// CHECK-NEXT:    memref.dealloc
func.func @dies_on_one_edge(%c: i1, %out: memref<4xf32>) {
  %buffer = memref.alloc() : memref<4xf32>
  scf.if %c {
    memref.copy %buffer, %out : memref<4xf32> to memref<4xf32>
  }
  return
}

// CHECK-LABEL: @a_choice_may_be_the_callers
// CHECK:         %[[NEW:.+]] = memref.alloc
// CHECK-NEXT:    %[[CHOSEN:.+]] = arith.select
// CHECK-NEXT:    call @pydsl.retain{{.*}}(%[[CHOSEN]])
// CHECK-NEXT:    memref.dealloc %[[NEW]]
func.func @a_choice_may_be_the_callers(%c: i1, %given: memref<4xf32>) -> memref<4xf32> {
  %new = memref.alloc() : memref<4xf32>
  %chosen = arith.select %c, %new, %given : memref<4xf32>
  return %chosen : memref<4xf32>
}

// CHECK-LABEL: @swapped_arguments_are_not_counted
// CHECK-NOT:     retain
// CHECK-NOT:     dealloc
// CHECK:         return
func.func @swapped_arguments_are_not_counted(%a: memref<4xf32>, %b: memref<4xf32>, %n: index) {
  scf.for %i = %n to %n step %n iter_args(%x = %a, %y = %b) -> (memref<4xf32>, memref<4xf32>) {
    memref.copy %x, %y : memref<4xf32> to memref<4xf32>
    scf.yield %y, %x : memref<4xf32>, memref<4xf32>
  }
  return
}
