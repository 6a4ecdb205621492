// RUN: pydsl opt %s --convert-upstream-to-py --pydsl-lower-try --pydsl-free-buffers | filecheck %s
// RUN: pydsl opt %s --convert-py-to-upstream --pydsl-lower-try --pydsl-free-buffers | mlir-opt

// CHECK-LABEL: @catches
// CHECK:         call @called(%{{.+}}) {pydsl.caught}
// CHECK-NEXT:    %[[FAILED:.+]] = py.failed
// CHECK-NEXT:    cf.cond_br %[[FAILED]] {{.*}}^[[PAD:bb[0-9]+]], ^
// CHECK:       ^[[PAD]]:
// CHECK:         py.catch
func.func @catches(%n: index) -> i1 {
  %failed, %e = py.try {
    func.call @called(%n) : (index) -> ()
    py.yield
  }
  return %failed : i1
}

// CHECK-LABEL: func private @called
// CHECK:         %[[BUFFER:.+]] = memref.alloc
// CHECK:         py.check_index {{.+}} {pydsl.caught}
// CHECK-NEXT:    %[[FAILED:.+]] = py.failed
// CHECK-NEXT:    cf.cond_br %[[FAILED]] {{.*}}^[[EDGE:bb[0-9]+]], ^
// CHECK:       ^[[EDGE]]:
// CHECK-NEXT:    memref.dealloc %[[BUFFER]]
// CHECK:         py.resume
func.func private @called(%n: index) {
  %a = memref.alloc(%n) : memref<?xindex>
  py.check_index %n in %n axis 0
  memref.store %n, %a[%n] : memref<?xindex>
  return
}

// CHECK-LABEL: @under_no_try
// CHECK-NEXT:    py.check_index %{{.+}} in %{{.+}} axis 0{{$}}
// CHECK-NEXT:    return
func.func @under_no_try(%n: index) {
  py.check_index %n in %n axis 0
  return
}
