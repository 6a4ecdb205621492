// The custom syntax of func, arith, math, complex, cf, scf and ub, for test_scalar_syntax.py.

func.func private @declared(i32 {d.a}, f32) -> (f32 {d.b = 1 : i8})
func.func nested @"odd name"() -> ((i32) -> i32) attributes {d.tag, no_inline}

func.func @calls(%a: i32 {d.a}, %x: f32) -> (f32, f32) {
  %direct = call @declared(%a, %x) {no_inline} : (i32, f32) -> f32
  %callee = constant @declared : (i32, f32) -> f32
  %indirect = call_indirect %callee(%a, %direct) {d.tag} : (i32, f32) -> f32
  return {d.tag} %direct, %indirect : f32, f32
}

func.func @constants() {
  %0 = arith.constant true
  %1 = arith.constant false
  %2 = arith.constant -3 : index
  %3 = arith.constant {d.tag} 255 : i8
  %4 = arith.constant 1.5 : bf16
  %5 = arith.constant dense<1> : vector<[4]xi32>
  %6 = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
  %7 = arith.constant 7 : index
  %8 = vector.vscale
  %9 = arith.muli %8, %7 : index
  %10 = complex.constant [1.0 : f32, -2.0 : f32] : complex<f32>
  %11 = ub.poison : vector<2xf32>
  %12 = ub.poison <#ub.poison> : memref<?xf32>
  %13 = arith.constant {d.z = #complex.number<:f64 1.0, -0.5>} 1180591620717411303424 : i128
  return
}

func.func @integers(%a: i32, %v: vector<2xi32>, %m: memref<?xi32>, %t: tensor<?xi8>) {
  %0 = arith.addi %a, %a overflow<nsw, nuw> : i32
  %1 = arith.shli %v, %v overflow<nuw> : vector<2xi32>
  %2 = arith.divsi %a, %a exact : i32
  %3 = arith.shrui %a, %a exact {d.tag} : i32
  %4:2 = arith.addui_extended %v, %v : vector<2xi32>, vector<2xi1>
  %5:2 = arith.mulsi_extended %a, %a : i32
  %6 = arith.cmpi "uge", %v, %v : vector<2xi32>
  %7 = arith.select %6, %v, %1 : vector<2xi1>, vector<2xi32>
  %8 = arith.trunci %a overflow<nsw> : i32 to i1
  %9 = arith.select %8, %m, %m : memref<?xi32>
  %10 = arith.index_cast %m : memref<?xi32> to memref<?xindex>
  %11 = arith.bitcast %m : memref<?xi32> to memref<?xf32>
  %12 = arith.extui %t : tensor<?xi8> to tensor<?xi64>
  %13 = math.ipowi %a, %a : i32
  %14 = math.ctlz %v : vector<2xi32>
  return
}

func.func @floats(%x: f32, %v: vector<2xf32>, %n: vector<2xi8>, %scale: f8E8M0FNU) {
  %0 = arith.addf %x, %x fastmath<nnan,contract> : f32
  %1 = arith.negf %v fastmath<fast> : vector<2xf32>
  %2 = arith.cmpf false, %x, %x fastmath<ninf> : f32
  %3 = arith.extf %x fastmath<none> : f32 to f64
  %4 = arith.truncf %x toward_zero fastmath<afn> : f32 to f16
  %5 = arith.scaling_truncf %x, %scale downward : f32, f8E8M0FNU to f4E2M1FN
  %6 = arith.scaling_extf %5, %scale : f4E2M1FN, f8E8M0FNU to f32
  %7 = math.fma %x, %x, %x fastmath<contract> : f32
  %8 = math.clampf %x to [%0, %7] fastmath<nnan> : f32
  %9:2 = math.sincos %v : vector<2xf32>
  %10 = math.fpowi %v, %n : vector<2xf32>, vector<2xi8>
  %11 = math.isnan %v {fastmath = #arith.fastmath<ninf>} : vector<2xf32>
  return
}

func.func @complex_numbers(%x: f32, %n: i32) {
  %z = complex.create %x, %x : complex<f32>
  %0 = complex.abs %z fastmath<nnan> : complex<f32>
  %1 = complex.div %z, %z : complex<f32>
  %2 = complex.powi %z, %n fastmath<fast> : complex<f32>, i32
  %3 = complex.neq %z, %1 : complex<f32>
  %4 = complex.bitcast %z : complex<f32> to i64
  return
}

func.func @branches(%c: i1, %n: i32) {
  cf.assert %c, "a \"message\"" {d.tag}
  cf.cond_br %c weights([9, 1]), ^one(%n : i32), ^none
^one(%a: i32):
  cf.switch %a : i32, [default: ^none, -1: ^two(%a, %c : i32, i1), 5: ^one(%n : i32)] {d.tag}
^two(%b: i32, %d: i1):
  cf.switch %d : i1, [default: ^one(%b : i32)]
^none:
  cf.br ^never
^never:
  ub.unreachable
}

func.func @choices(%c: i1, %i: index, %x: f32) {
  scf.if %c {
  }
  scf.if %c {
  } else {
  } {d.tag}
  %0 = scf.if %c -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %x : f32
  }
  scf.index_switch %i {d.tag}
  case -2 {
    scf.yield
  }
  default {
  }
  %1:2 = scf.index_switch %i -> f32, i1
  default {
    scf.yield %x, %c : f32, i1
  }
  %2 = scf.execute_region -> f32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %x : f32
  } {d.tag}
  return
}

func.func @loops(%c: i1, %n: index, %k: i8, %x: f32, %t: tensor<?xf32>) {
  scf.for unsigned %i = %k to %k step %k : i8 {
  } {d.tag}
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {
    scf.yield %a : f32
  }
  %1:2 = scf.while (%a = %x) : (f32) -> (f32, i8) {
    scf.condition(%c) {d.tag} %a, %k : f32, i8
  } do {
  ^bb0(%a: f32, %b: i8):
    scf.yield %a : f32
  } attributes {d.tag}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
  }
  %2:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %k) -> (f32, i8) {
    scf.reduce(%x, %k : f32, i8) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: i8, %b: i8):
      scf.reduce.return %b : i8
    }
  } {d.tag}
  scf.forall (%i, %j) = (1, %n) to (%n, 8) step (2, 1) {
  }
  %3 = scf.forall (%i) in (%n) shared_outs(%out = %t) -> tensor<?xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %t into %out[%i] [%n] [1] : tensor<?xf32> into tensor<?xf32>
    }
  } {d.tag}
  return
}
