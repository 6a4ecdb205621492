"""The text and the verifiers of func, arith, math, complex, cf, scf and ub, against mlir-opt."""

import subprocess
from pathlib import Path

import pytest

import dialects  # noqa: F401
import ir
from ir import registry
from support.commands import require_tool
from support.upstream import mlir_opt

SOURCE = Path(__file__).with_name("scalar_syntax.mlir").read_text(encoding="utf-8")
GENERIC = "--mlir-print-op-generic"
UNREGISTERED = "--allow-unregistered-dialect"


def printed(text, **options):
    return ir.to_text(ir.parse(text, allow_unregistered=True), **options).strip()


def test_custom_form_is_upstreams():
    assert printed(SOURCE) == mlir_opt(SOURCE, UNREGISTERED).strip()


def test_generic_form_is_upstreams():
    generic = mlir_opt(SOURCE, UNREGISTERED, GENERIC)
    assert printed(SOURCE, generic=True) == generic.strip()
    assert printed(generic) == printed(SOURCE)


@pytest.mark.parametrize("dialect", ["arith", "math", "complex"])
def test_each_plain_function_is_spelled_as_upstream_spells_it(dialect):
    registry.load_dialect(dialect)
    lines = []
    for name, cls in registry.ops.items():
        fields = cls.definition.operands
        is_plain = len(cls.definition.results) == 1 and len({f.constraint for f in fields}) == 1
        if name.startswith(f"{dialect}.") and is_plain and "to" not in cls.definition.fields:
            accepts = fields[0].constraint.accepts
            types = {
                "%n": ir.types.i32,
                "%x": ir.types.f32,
                "%z": ir.types.ComplexType(ir.types.f32),
            }
            value, type = next(pair for pair in types.items() if accepts(pair[1]))
            if name not in ("arith.cmpi", "arith.cmpf", "math.clampf", "complex.create"):
                lines.append(f"%{len(lines)} = {name} {', '.join([value] * len(fields))} : {type}")
    text = "func.func @f(%n: i32, %x: f32, %z: complex<f32>) {\n" + "\n".join(lines) + "\nreturn }"
    assert len(lines) > 20
    assert printed(text, generic=True) == mlir_opt(text, GENERIC).strip()


PRELUDE = """
func.func private @callee(i32) -> f32
func.func @f(%c: i1, %n: i32, %i: index, %x: f32, %z: complex<f32>, %v: vector<2xi32>,
             %mask: vector<3xi1>, %t: tensor<?xi32>) {
  %zero = arith.constant 0 : index
  BODY
  return
}
"""
FAULTS = {
    "arith.constant 1 : ui8": "must be signless",
    "arith.constant dense<[1, 2]> : vector<[2]xi8>": "only fill a scalable vector with a splat",
    "arith.addi %x, %x : f32": "must be a signless integer or index",
    "arith.extsi %n : i32 to i32": "must be wider than",
    "arith.truncf %x : f32 to f64": "must be narrower than",
    "arith.bitcast %n : i32 to f64": "must be as wide as",
    "arith.index_cast %n : i32 to i64": "casts to or from index",
    "arith.extsi %v : vector<2xi32> to vector<[2]xi64>": "requires the same shape",
    "arith.sitofp %v : vector<2xi32> to tensor<2xf32>": "requires the same shape",
    "arith.sitofp %n : i32 to vector<2xf32>": "requires the same shape",
    "arith.extui %t : tensor<?xi32> to tensor<4xi64>": "cannot change a tensor's shape",
    "arith.select %mask, %v, %v : vector<3xi1>, vector<2xi32>": "needs a condition that is i1",
    "arith.addui_extended %n, %n : i32, i32": "'overflow' must have type i1",
    "math.fpowi %x, %v : f32, vector<2xi32>": "requires the same shape",
    "complex.constant [1.0, 2.0] : complex<f32>": "two numbers of type f32",
    "complex.bitcast %z : complex<f32> to i32": "types of one width",
    "complex.bitcast %x : f32 to i32": "between a complex number and",
    "call @missing() : () -> ()": "@missing, which is not a function",
    "call @callee(%x) : (f32) -> f32": "has operands of types (f32), but @callee needs (i32)",
    "call @callee(%n) : (i32) -> ()": "has results of types (), but @callee needs (f32)",
    "constant @callee : () -> ()": "but @callee needs ((i32) -> f32)",
    "return %n : i32 ^next:": "has operands of types (i32), but @f needs ()",
    "return } func.func @public() func.func @g() {": "cannot have public visibility",
    "return } func.func @g(%a: i1 {plain}) {": "may only have dialect attributes",
    'return } func.func @g() attributes {sym_name = "h"} {': "is inferred",
    "cf.cond_br %c weights([1]), ^a, ^a ^a:": "one weight for each",
    "cf.switch %n : i32, [default: ^a, 1: ^a(%n : i32)] ^a:": "passes (i32) to successor #1",
    "scf.if %c -> i32 { scf.yield %n : i32 }": "must have an else block",
    "scf.if %c { scf.yield %n : i32 }": "then region that yields values of types (i32)",
    "scf.for %k = %i to %i step %i iter_args(%a = %n) -> i32 { scf.yield %x : f32 }": "(f32)",
    "scf.for %k = %i to %i step %i iter_args(%a = %n) -> (i32, i32) { }": "mismatch in number",
    "scf.while : () -> () { scf.yield } do { scf.yield }": "end with 'scf.condition'",
    "scf.while : () -> () { scf.condition(%c) %n : i32 } do { scf.yield }": "passes values",
    "scf.index_switch %i case 1 { scf.yield } case 1 { scf.yield } default { }": "duplicate",
    "scf.execute_region { }": "needs a block in its body",
    "scf.execute_region -> i32 { scf.yield }": "yields values of types ()",
    "scf.parallel () = () to () step () { }": "at least one",
    "scf.parallel (%k) = (%i) to (%i) step (%zero) { }": "must be positive",
    "scf.parallel (%k) = (%i) to (%i) step (%i) init (%n) -> i32 { }": "its loop needs (i32)",
    "scf.forall (%k) in (2, 2) { }": "for each variable",
    "scf.forall (%k) in (2) { scf.forall.in_parallel { %y = ub.poison : i8 } }": "insertions",
    "scf.forall (%k) in (2) { } {mapping = [1]}": "device mapping",
    "scf.yield ^next:": "expects parent op",
}


@pytest.mark.parametrize(("body", "message"), FAULTS.items())
def test_fault_is_explained(body, message):
    with pytest.raises(ir.IRError) as caught:
        ir.parse(PRELUDE.replace("BODY", body))
    assert message in caught.value.message
    assert caught.value.location.line == 6


def test_upstream_rejects_each_fault_too():
    cases = [PRELUDE.replace("BODY", body) for body in ["// sound", *FAULTS]]
    command = [require_tool("mlir-opt-22", "mlir-22-tools"), "--split-input-file"]
    done = subprocess.run(command, input="// -----".join(cases), capture_output=True, text=True)
    assert done.stdout.count("func.func @f(") == 1, done.stdout
