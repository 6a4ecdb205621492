// RUN: pydsl opt %s --allow-unregistered-dialect --symbol-dce | filecheck %s

// CHECK-NOT: @unused
func.func private @unused()
func.func private @unused_but_by_itself() {
  call @unused_but_by_itself() : () -> ()
  call @unused() : () -> ()
  return
}

// CHECK: func.func private @called
func.func private @called()
// CHECK-NEXT: func.func private @in_an_attribute
func.func private @in_an_attribute()

// CHECK-NEXT: module @inner
// CHECK-NEXT:   func.func nested @reached
// CHECK-NEXT: }
module @inner attributes {sym_visibility = "private"} {
  func.func nested @reached()
  func.func nested @unreached()
}

// CHECK-NEXT: func.func @public
func.func @public() attributes {d.uses = [{deep = @in_an_attribute}, @inner::@reached]} {
  call @called() : () -> ()
  return
}
