"""A version of a kernel as a C function, for other libraries to call back."""

from __future__ import annotations

import array
import ctypes
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pydsl.backend.target import Code, host
from pydsl.dispatch import cache, linker
from pydsl.dispatch.binding import Binding
from pydsl.dispatch.dispatcher import Dispatcher
from pydsl.dispatch.manifests import decode
from pydsl.dispatch.plans import words_of
from pydsl.language.annotations import declared_types, signature_of
from pydsl.language.types import ANY, ArrayType, Constant, Scalar, Type
from pydsl.runtime.abi import IMMORTAL, Buffer
from pydsl.runtime.steps import Overlap
from pydsl.runtime.words import WORD

_NONE = Constant(None)
_NAN = "0x7FF8000000000000"


def c_function(kernel: Dispatcher, types: tuple[Type, ...]) -> Any:
    """A ctypes function that keeps alive the code and all that it reads."""
    function, name = kernel._function, kernel.__name__
    given = dict(zip(signature_of(function).parameters, types, strict=True))
    declared = declared_types(function)
    parameters = {key: _from_c(name, key, declared.get(key), given) for key in given}
    request = kernel._request(tuple(parameters.values()))
    version, values = kernel._find(request)
    result = decode(version.manifest.result, values)
    if result != _NONE and not _is_c_number(result):
        raise TypeError(f"{name}() returns {result}, but a C function gives a real number or None")
    passed = {k: t for k, t in parameters.items() if t == _NONE or not isinstance(t, Constant)}
    kept: list[object] = [kernel, version, values]
    # The first word is the header for the arrays that C passes.
    outside = array.array("q", [_header(np.empty(0), kept)])
    for place, type in version.manifest.outside_values:
        outside.extend(_words(values[place], decode(type, values), kept))
    plan = version.single_plan(request, Binding((), [], 0, ()), values)
    text = _trampoline(passed, result, len(outside))
    image = cache.remember(f"callback {text}", lambda: host().object_code(text, "tidy"))
    overlap = Overlap.ADDRESSES if any(version.manifest.written) else Overlap.NONE
    imports = {
        "code": version.address(overlap, request),
        "plan": plan[0],
        "kernel": id(kernel),
        "outside": outside.buffer_info()[0],
    }
    loaded = linker.load(Code(image, {}), ["callback"], imports)
    gives = None if result == _NONE else _ctype(result)
    pointer: Any = ctypes.CFUNCTYPE(gives, *map(_ctype, passed.values()))(
        loaded.addresses["callback"]
    )
    pointer.__name__, pointer._owners = name, (loaded, plan, outside, kept)
    return pointer


def _is_c_number(type: Type) -> bool:
    return isinstance(type, Scalar) and type.kind != "c" and type.dtype != np.float16


def _from_c(function: str, name: str, declared: object, given: Mapping[str, Type]) -> Type:
    """The type of a parameter when C passes it. An extent that C gives may be 1."""
    type = given[name]
    if isinstance(type, Constant) or _is_c_number(type):
        return type
    if not isinstance(type, ArrayType) or not _is_c_number(Scalar(type.dtype)):
        raise TypeError(f"{function}(): C cannot pass `{name}`, which is {type}")
    shape = (declared if isinstance(declared, ArrayType) else type).shape
    for extent in shape:
        count = given.get(extent)
        if not (isinstance(extent, int) or (isinstance(count, Scalar) and count.kind in "iu")):
            raise TypeError(
                f"{function}(): C passes `{name}` as a pointer, so each of its extents must be a "
                f'number or the name of an int parameter, as in `Array[f64, "n"]`'
            )
    extents = tuple(e if isinstance(e, int) else ANY + e for e in shape)
    return dataclasses.replace(type, shape=extents, layout="C")


def _ctype(type: Any) -> Any:
    if type == _NONE:
        return ctypes.c_void_p
    number = np.ctypeslib.as_ctypes_type(type.dtype)
    return ctypes.POINTER(number) if isinstance(type, ArrayType) else number


def _header(owner: np.ndarray[Any, Any], kept: list[object]) -> int:
    """With an owner, memory is passed to Python in place, as a view of that."""
    words = array.array("q", bytes(Buffer.SIZE))
    header = Buffer(words.buffer_info()[0])
    header.references, header.owner = IMMORTAL, id(owner)
    kept += words, owner
    return header


def _words(value: Any, type: Any, kept: list[object]) -> list[int]:
    """A number, or the descriptor of an array."""
    if isinstance(type, ArrayType):
        steps = [step // value.itemsize for step in value.strides]
        return [_header(value, kept), value.ctypes.data, 0, *value.shape, *steps]
    if not isinstance(type, Scalar):
        raise TypeError(f"a C function cannot read a {type} from outside: use an array or a tuple")
    content = np.array(value, type.dtype).tobytes().ljust(WORD * words_of(type), b"\0")
    return array.array("q", content).tolist()


def _llvm_type(type: Type) -> str:
    if not isinstance(type, Scalar):
        return "ptr"
    size = type.dtype.itemsize
    return {4: "float", 8: "double"}[size] if type.kind == "f" else f"i{8 * size}"


def _trampoline(parameters: Mapping[str, Type], result: Type, outside: int) -> str:
    """LLVM IR that packs the arguments into words, before those from outside."""
    lines: list[str] = []
    names = {name: f"%arg{position}" for position, name in enumerate(parameters)}

    def emit(instruction: str) -> str:
        lines.append(f"%v{len(lines)} = {instruction}")
        return f"%v{len(lines) - 1}"

    def extent(given: Any) -> str:
        if isinstance(given, int):
            return str(given)
        count: Any = parameters[name := given.removeprefix(ANY)]
        widen = (
            "bitcast" if count.dtype.itemsize == WORD else {"i": "sext", "u": "zext"}[count.kind]
        )
        wide = emit(f"{widen} {_llvm_type(count)} {names[name]} to i64")
        return emit(f"call i64 @llvm.smax.i64(i64 {wide}, i64 0)")

    def words(name: str, type: Type) -> Iterator[str]:
        if isinstance(type, Scalar):
            yield f"{_llvm_type(type)} {names[name]}"
        elif isinstance(type, ArrayType):
            shape, strides = list(map(extent, type.shape)), ["1"]
            for size in shape[:0:-1]:
                strides.insert(0, emit(f"mul i64 {strides[0]}, {size}"))
            yield from (f"i64 {header}", f"ptr {names[name]}", "i64 0")
            yield from (f"i64 {number}" for number in (*shape, *strides[: type.ndim]))

    header, *rest = (emit(f"load i64, ptr {emit(_item('@outside', n))}") for n in range(outside))
    stored = [word for pair in parameters.items() for word in words(*pair)]
    stored += (f"i64 {word}" for word in rest)
    for position, word in enumerate(stored):
        place = emit(_item("%words", position))
        lines.append(f"store {word}, ptr {place}")
    call = "call i64 @pydsl_call_back(ptr @code, ptr @plan, ptr @kernel, ptr %result, ptr %words)"
    failed, gives = emit(f"icmp ne i64 {emit(call)}, 0"), "void"
    if isinstance(result, Scalar):
        gives, otherwise = _llvm_type(result), _NAN if result.kind == "f" else "0"
        value = emit(f"load {gives}, ptr %result")
        value = emit(f"select i1 {failed}, {gives} {otherwise}, {gives} {value}")
        extension = {"f": "", "i": "signext "}.get(result.kind, "zeroext ")
        lines.append(f"ret {gives} {value}")
        gives = extension + gives
    else:
        lines.append("ret void")
    takes = ", ".join(f"{_llvm_type(type)} {names[name]}" for name, type in parameters.items())
    return "\n".join(
        [
            *(f"@{name} = external global i8" for name in ("code", "plan", "kernel", "outside")),
            "declare i64 @pydsl_call_back(ptr, ptr, ptr, ptr, ptr)",
            "declare i64 @llvm.smax.i64(i64, i64)",
            f"define {gives} @callback({takes}) {{",
            f"%words = alloca i64, i64 {len(stored)}",
            "%result = alloca i64",
            *lines,
            "}",
        ]
    )


def _item(table: str, position: int) -> str:
    return f"getelementptr i64, ptr {table}, i64 {position}"
