// RUN: pydsl opt %s --pydsl-mark-noalias | mlir-opt | filecheck %s

// CHECK: @entry({{.*}} {llvm.noalias}, {{.*}} {llvm.noalias}, %{{.*}}: i1)
func.func @entry(%a: memref<4xf32>, %b: memref<4xf32>, %c: i1) attributes {pydsl.disjoint} {
  call @apart(%a, %b) : (memref<4xf32>, memref<4xf32>) -> ()
  %same = call @identity(%a) : (memref<4xf32>) -> memref<4xf32>
  %either = scf.if %c -> memref<4xf32> {
    scf.yield %same : memref<4xf32>
  } else {
    %new = memref.alloc() : memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  func.call @together(%a, %either) : (memref<4xf32>, memref<4xf32>) -> ()
  return
}

// CHECK: @apart({{.*}} {llvm.noalias}, {{.*}} {llvm.noalias})
func.func private @apart(%a: memref<4xf32>, %b: memref<4xf32>) {
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  return
}

func.func private @identity(%a: memref<4xf32>) -> memref<4xf32> {
  return %a : memref<4xf32>
}

// CHECK-LABEL: func.func private @together
// CHECK-NOT:     noalias
func.func private @together(%a: memref<4xf32>, %b: memref<4xf32>) {
  call @indirectly(%a, %b) : (memref<4xf32>, memref<4xf32>) -> ()
  return
}

func.func private @indirectly(%a: memref<4xf32>, %b: memref<4xf32>) {
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  return
}

func.func @anyone_may_call(%a: memref<4xf32>, %b: memref<4xf32>) {
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  return
}
