// RUN: pydsl opt %s --convert-scf-to-cf | filecheck %s
// RUN: pydsl opt %s --convert-scf-to-cf | mlir-opt

func.func private @use(index) -> index

// CHECK-LABEL: @counted
// CHECK-NEXT:    cf.br ^[[HEAD:bb[0-9]+]](%arg0, %arg0 : index, index)
// CHECK-NEXT:  ^[[HEAD]](%[[I:.+]]: index, %[[A:.+]]: index):
// CHECK-NEXT:    %[[MORE:.+]] = arith.cmpi ult, %[[I]], %arg1
// CHECK-NEXT:    cf.cond_br %[[MORE]], ^[[BODY:bb[0-9]+]], ^[[DONE:bb[0-9]+]]
// CHECK-NEXT:  ^[[BODY]]:
// CHECK-NEXT:    %[[B:.+]] = call @use(%[[A]])
// CHECK-NEXT:    %[[NEXT:.+]] = arith.addi %[[I]], %arg2
// CHECK-NEXT:    cf.br ^[[HEAD]](%[[NEXT]], %[[B]] : index, index) {scf.hint}
// CHECK-NEXT:  ^[[DONE]]:
// CHECK-NEXT:    return %[[A]]
func.func @counted(%lower: index, %upper: index, %step: index) -> index {
  %0 = scf.for unsigned %i = %lower to %upper step %step iter_args(%a = %lower) -> index {
    %b = func.call @use(%a) : (index) -> index
    scf.yield %b : index
  } {scf.hint}
  return %0 : index
}

// CHECK-LABEL: @switch_keeps_all_bits
// CHECK-NEXT:    %[[FLAG:.+]] = arith.index_cast %arg0 : index to i64
// CHECK-NEXT:    cf.switch %[[FLAG]]
// CHECK:           4294967296: ^
func.func @switch_keeps_all_bits(%i: index) {
  scf.index_switch %i
  case 4294967296 {
    scf.yield
  }
  default {
  }
  return
}

// CHECK-LABEL: @reduction
// CHECK:       ^bb1(%[[I:.+]]: index, %[[OUTER:.+]]: index):
// CHECK:         cf.br ^bb3(%arg0, %[[OUTER]] : index, index)
// CHECK-NEXT:  ^bb3(%[[J:.+]]: index, %[[INNER:.+]]: index):
// CHECK:         %[[TERM:.+]] = arith.muli %[[I]], %[[J]]
// CHECK-NEXT:    %[[TOTAL:.+]] = arith.subi %[[INNER]], %[[TERM]]
// CHECK:         cf.br ^bb3(%{{.+}}, %[[TOTAL]] : index, index)
// CHECK:         cf.br ^bb1(%{{.+}}, %[[INNER]] : index, index)
// CHECK:         return %[[OUTER]]
func.func @reduction(%lower: index, %upper: index, %step: index) -> index {
  %0 = scf.parallel (%i, %j) = (%lower, %lower) to (%upper, %upper) step (%step, %step)
      init (%lower) -> index {
    %term = arith.muli %i, %j : index
    scf.reduce(%term : index) {
    ^bb0(%a: index, %b: index):
      %total = arith.subi %a, %b : index
      scf.reduce.return %total : index
    }
  }
  return %0 : index
}

// CHECK-LABEL: @forall
// CHECK-NOT:     scf.
// CHECK:         arith.cmpi slt, %[[I:.+]], %c8
// CHECK:         call @use(%[[I]])
// CHECK-NOT:     scf.
func.func @forall() {
  scf.forall (%i) in (8) {
    scf.execute_region {
      cf.br ^next
    ^next:
      func.call @use(%i) : (index) -> index
      scf.yield
    }
  }
  return
}
