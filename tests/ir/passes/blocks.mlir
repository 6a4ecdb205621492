// RUN: pydsl opt %s --canonicalize | filecheck %s

func.func private @use(i32)

// CHECK-LABEL: @known_branches_merge
// CHECK-NEXT:    call @use(%arg0)
// CHECK-NEXT:    return
func.func @known_branches_merge(%x: i32) {
  %true = arith.constant true
  %two = arith.constant 2 : i8
  cf.cond_br %true, ^switch, ^dead
^switch:
  cf.switch %two : i8, [default: ^dead, 2: ^live(%x : i32)]
^dead:
  cf.br ^dead
^live(%a: i32):
  call @use(%a) : (i32) -> ()
  return
}

// CHECK-LABEL: @empty_diamond
// CHECK-NEXT:    %[[CHOSEN:.+]] = arith.select %arg0, %arg1, %arg2
// CHECK-NEXT:    return %[[CHOSEN]]
func.func @empty_diamond(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^left(%x : i32), ^right
^left(%a: i32):
  cf.br ^join(%a : i32)
^right:
  cf.br ^join(%y : i32)
^join(%b: i32):
  return %b : i32
}

// CHECK-LABEL: @argument_that_never_changes
// CHECK-NEXT:    cf.br ^bb1
// CHECK-NEXT:  ^bb1:
// CHECK-NEXT:    call @use(%arg1)
func.func @argument_that_never_changes(%c: i1, %x: i32) {
  cf.br ^loop(%x : i32)
^loop(%a: i32):
  call @use(%a) : (i32) -> ()
  cf.cond_br %c, ^loop(%a : i32), ^done
^done:
  return
}

// CHECK-LABEL: @endless_loop_stays
// CHECK:       ^bb1:
// CHECK-NEXT:    cf.br ^bb1
func.func @endless_loop_stays() {
  cf.br ^ping
^ping:
  cf.br ^pong
^pong:
  cf.br ^ping
}
