module {
  llvm.mlir.global private constant @s("abc\00") {addr_space = 0 : i32, alignment = 8 : i64}
  llvm.mlir.global external @g(dense<1.000000e+00> : tensor<2x2xf32>) {addr_space = 0 : i32} : !llvm.array<2 x array<2 x f32>>
  llvm.mlir.global internal thread_local unnamed_addr @u() {addr_space = 0 : i32} : i32 {
    %0 = llvm.mlir.undef : i32
    llvm.return %0 : i32
  }
  llvm.func @printf(!llvm.ptr, ...) -> i32
  llvm.func internal fastcc @h(%arg0: i32) attributes {always_inline, memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>, passthrough = ["cold"]} {
    llvm.return
  }
  llvm.func @f(%arg0: i32 {llvm.noundef}, %arg1: !llvm.ptr {llvm.noalias}, %arg2: f32, %arg3: vector<4xf32>, %arg4: vector<4xi1>, %arg5: i1, %arg6: vector<4xi32>) -> i32 {
    %0 = llvm.add %arg0, %arg0 overflow<nsw, nuw> : i32
    %1 = llvm.add %arg0, %arg0 : i32
    %2 = llvm.sdiv exact %arg0, %arg0 : i32
    %3 = llvm.or disjoint %arg0, %arg0 : i32
    %4 = llvm.fadd %arg2, %arg2 {fastmathFlags = #llvm.fastmath<nnan, ninf>} : f32
    %5 = llvm.icmp "slt" %arg0, %arg0 : i32
    %6 = llvm.fcmp "olt" %arg2, %arg2 : f32
    %7 = llvm.select %arg5, %arg0, %arg0 : i1, i32
    %8 = llvm.trunc %arg0 overflow<nsw> : i32 to i8
    %9 = llvm.zext nneg %arg0 : i32 to i64
    %10 = llvm.fpext %arg2 : f32 to f64
    %11 = llvm.alloca %arg0 x f32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %12 = llvm.load %arg1 {alignment = 4 : i64} : !llvm.ptr -> f32
    %13 = llvm.load volatile %arg1 atomic syncscope("x") monotonic invariant {alignment = 4 : i64} : !llvm.ptr -> f32
    llvm.store %arg2, %arg1 {nontemporal} : f32, !llvm.ptr
    %14 = llvm.getelementptr inbounds|nuw %arg1[%arg0, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, ptr)>
    %15 = llvm.getelementptr %arg1[%arg6] : (!llvm.ptr, vector<4xi32>) -> vector<4x!llvm.ptr>, f32
    %16 = llvm.atomicrmw _xor %arg1, %arg0 acq_rel : !llvm.ptr, i32
    %17 = llvm.cmpxchg %arg1, %arg0, %arg0 acq_rel monotonic : !llvm.ptr, i32
    %18 = llvm.extractvalue %17[0] : !llvm.struct<(i32, i1)>
    %19 = llvm.insertvalue %arg0, %17[0] : !llvm.struct<(i32, i1)>
    %20 = llvm.extractelement %arg3[%arg0 : i32] : vector<4xf32>
    %21 = llvm.insertelement %arg2, %arg3[%arg0 : i32] : vector<4xf32>
    %22 = llvm.shufflevector %arg3, %arg3 [0, -1] : vector<4xf32>
    %23 = llvm.mlir.addressof @s : !llvm.ptr
    %24 = llvm.call @printf(%23, %arg0) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
    llvm.call %arg1(%arg0) : !llvm.ptr, (i32) -> ()
    %25 = llvm.mlir.constant(1 : index) : i64
    %26 = llvm.intr.sqrt(%arg2) : (f32) -> f32
    %27 = llvm.intr.smax(%arg0, %arg0) : (i32, i32) -> i32
    %28 = "llvm.intr.ctlz"(%arg0) <{is_zero_poison = false}> : (i32) -> i32
    %29 = llvm.intr.masked.load %arg1, %arg4, %arg3 {alignment = 4 : i32} : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    llvm.intr.masked.store %arg3, %arg1, %arg4 {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into !llvm.ptr
    %30 = llvm.intr.masked.gather %15, %arg4, %arg3 {alignment = 4 : i32} : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    llvm.intr.masked.scatter %arg3, %15, %arg4 {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into vector<4x!llvm.ptr>
    %31 = "llvm.intr.vector.reduce.fadd"(%arg2, %arg3) <{fastmathFlags = #llvm.fastmath<none>}> : (f32, vector<4xf32>) -> f32
    %32 = llvm.intr.vector.reduce.fmax(%arg3) : (vector<4xf32>) -> f32
    %33 = "llvm.intr.vector.reduce.add"(%arg6) : (vector<4xi32>) -> i32
    "llvm.intr.memcpy"(%arg1, %arg1, %arg0) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
    %34 = llvm.intr.stacksave : !llvm.ptr
    llvm.intr.stackrestore %34 : !llvm.ptr
    %35 = llvm.call_intrinsic "llvm.sqrt"(%arg2) : (f32) -> f32
    %36 = "llvm.intr.smul.with.overflow"(%arg0, %arg0) : (i32, i32) -> !llvm.struct<(i32, i1)>
    %37 = llvm.freeze %arg0 : i32
    %38 = llvm.fneg %arg2 : f32
    %39 = llvm.intr.powi(%arg2, %arg0) : (f32, i32) -> f32
    %40 = "llvm.intr.masked.expandload"(%arg1, %arg4, %arg3) : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    %41 = llvm.ptrtoint %arg1 : !llvm.ptr to i64
    %42 = llvm.inttoptr %41 : i64 to !llvm.ptr
    llvm.fence seq_cst
    llvm.cond_br %arg5 weights([1, 2000]), ^bb1(%arg0 : i32), ^bb2
  ^bb1(%43: i32):  // 3 preds: ^bb0, ^bb1, ^bb2
    llvm.switch %arg0 : i32, ^bb2 [
      1: ^bb1(%arg0 : i32),
      2: ^bb2
    ]
  ^bb2:  // 3 preds: ^bb0, ^bb1, ^bb1
    llvm.br ^bb1(%arg0 : i32)
  }
  llvm.func @types(!llvm.struct<"named", packed (i8, array<2 x ptr<1>>)>, !llvm.struct<"hidden", opaque>, !llvm.token) -> !llvm.struct<()>
}
