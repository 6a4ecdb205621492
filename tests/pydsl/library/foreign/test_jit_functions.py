"""Kernels that call the functions of a `pydsl.jit` module."""

import numpy as np

import pydsl
from support.python_oracle import on

module = pydsl.jit("""
func.func @square(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = arith.mulf %a, %a : tensor<?xf32>
  return %b : tensor<?xf32>
}
func.func @swap(%a: memref<?xf32>, %i: index, %x: f32) -> (f32, index, memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xf32>
  %ok = arith.cmpi ult, %i, %n : index
  cf.assert %ok, "IndexError: too far"
  %old = memref.load %a[%i] : memref<?xf32>
  memref.store %x, %a[%i] : memref<?xf32>
  return %old, %n, %a : f32, index, memref<?xf32>
}""")
A = np.arange(6, dtype=np.float32)


@on((A, 1), (A, 9), (A[::2], 0), (A.astype(float), 0))
def test_tensors_memrefs_and_failures(a, i):
    squares = module.square(a[::-1])
    old, count, same = module.swap(a[1:], i, 2.5)
    same[0] += 1
    return squares + a, old, count, module.square(squares)
