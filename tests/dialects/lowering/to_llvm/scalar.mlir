// RUN: pydsl opt %s --convert-to-llvm | filecheck %s
// RUN: pydsl opt %s --convert-to-llvm | mlir-opt

// CHECK-LABEL: @flags
// CHECK-NEXT:    llvm.add {{.*}} overflow<nsw> : i64
// CHECK-NEXT:    llvm.fmul {{.*}} {fastmathFlags = #llvm.fastmath<nnan, contract>}
// CHECK-NEXT:    llvm.fadd %{{\w+}}, %{{\w+}} : f32
// CHECK-NEXT:    llvm.intr.exp({{.*}}) {fastmathFlags = #llvm.fastmath<fast>}
func.func @flags(%n: index, %x: f32) {
  %0 = arith.addi %n, %n overflow<nsw> : index
  %1 = arith.mulf %x, %x fastmath<contract,nnan> : f32
  %2 = arith.addf %x, %x : f32
  %3 = math.exp %x fastmath<fast> : f32
  return
}

// CHECK-LABEL: @out_of_range_is_harmless
// CHECK-NEXT:    %[[N:.+]] = llvm.fptosi
// CHECK-NEXT:    llvm.freeze %[[N]]
func.func @out_of_range_is_harmless(%x: f32) -> i32 {
  %n = arith.fptosi %x : f32 to i32
  return %n : i32
}

// CHECK-LABEL: @half_goes_through_single
// CHECK:         llvm.fpext {{.*}} to vector<2xf32>
// CHECK-COUNT-2: llvm.call @erff
// CHECK:         llvm.fptrunc {{.*}} to vector<2xf16>
func.func @half_goes_through_single(%x: vector<2xf16>) -> vector<2xf16> {
  %y = math.erf %x : vector<2xf16>
  return %y : vector<2xf16>
}

// CHECK-LABEL: @failure_is_cold
// CHECK-NEXT:    llvm.cond_br %{{.+}} weights([2000, 1]), ^[[FINE:\w+]], ^[[FAILED:\w+]]
// CHECK-NEXT:  ^[[FAILED]]:
// CHECK:         llvm.call @abort()
// CHECK-NEXT:    llvm.unreachable
// CHECK-NEXT:  ^[[FINE]]:
func.func @failure_is_cold(%holds: i1) {
  cf.assert %holds, "it does not"
  return
}

// CHECK-LABEL: @vectors_are_flat
// CHECK-NEXT:    llvm.fneg {{.*}} : vector<6xf32>
func.func @vectors_are_flat(%x: vector<2x3xf32>) -> vector<2x3xf32> {
  %y = arith.negf %x : vector<2x3xf32>
  return %y : vector<2x3xf32>
}

// CHECK-LABEL: @loop_hints
// CHECK:         llvm.br ^bb1 {loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
func.func @loop_hints() {
  cf.br ^again
^again:
  cf.br ^again {llvm.loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
}

// CHECK-LABEL: llvm.func internal @pure
// CHECK-SAME:    always_inline
func.func private @pure(%x: f32) -> f32 attributes {llvm.readnone} {
  return %x : f32
}

// CHECK-LABEL: module @inner
// CHECK-NEXT:    llvm.func @flags()
module @inner {
  func.func private @flags()
}
