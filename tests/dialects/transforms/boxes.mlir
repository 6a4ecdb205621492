// RUN: pydsl opt %s --pydsl-hoist-box-loads | filecheck %s --check-prefix HOIST
// RUN: pydsl opt %s --pydsl-borrow-loads | filecheck %s --check-prefix BORROW

module attributes {pydsl.py_form} {

// The length of one list leaves a loop that grows another, behind a test that the list is there.
// HOIST-LABEL: @lengths
// HOIST:       py.address %arg0
// HOIST:       scf.if
// HOIST-NEXT:    py.load %arg0 at 0
// HOIST:       scf.for
// HOIST-NEXT:    py.load %arg1 at 0
func.func @lengths(%a: !py.box, %b: !py.box, %n: index, %one: index) {
  scf.for %i = %one to %n step %one {
    %first = py.load %a at 0 {pydsl.form = 0} : i64
    %second = py.load %b at 0 {pydsl.form = 1} : i64
    %sum = arith.addi %first, %second : i64
    py.splice %b[%i x 8] remove %one add %one {pydsl.form = 1}
    py.store %sum, %b[%i x 8] at 0 {pydsl.form = 1} : i64
  }
  return
}

// A row is borrowed, unless it is still used after something may have replaced it.
// BORROW-LABEL: @rows
// BORROW:       py.load borrowed %arg0[%arg1
// BORROW:       py.load %arg0[%arg2
func.func @rows(%rows: !py.box, %i: index, %j: index) -> i64 {
  %first = py.load %rows[%i x 8] at 0 {pydsl.form = 2} : !py.box
  %second = py.load %rows[%j x 8] at 0 {pydsl.form = 2} : !py.box
  py.store %first, %rows[%j x 8] at 0 {pydsl.form = 2} : !py.box
  %length = py.load %second at 0 {pydsl.form = 3} : i64
  return %length : i64
}

}
