"""The parts of the library: what each exports, and its LLVM IR."""

from __future__ import annotations

from pydsl.runtime.abi import VERIFIES_BOXES

ALLOCATOR = "pydsl_array_malloc pydsl_array_calloc pydsl_array_realloc pydsl_array_free"
EXPORTS = {
    "core": "pydsl_allocate pydsl_retain pydsl_release pydsl_sweep pydsl_report pydsl_trace "
    "pydsl_allocate_zeros pydsl_call_python pydsl_dict_changing pydsl_take_error "
    "pydsl_take pydsl_box pydsl_unbox pydsl_box_array pydsl_unbox_array pydsl_box_string "
    "pydsl_call_back pydsl_stop pydsl_drop pydsl_list pydsl_unlist "
    f"pydsl_poll pydsl_begin pydsl_unlock pydsl_dispatch pydsl_call {ALLOCATOR}",
    "boxes": "pydsl_new_box pydsl_splice pydsl_destroy "
    "pydsl_read_boxes pydsl_write_boxes pydsl_boxes_fit pydsl_read_string",
    "exceptions": "pydsl_defer pydsl_catch pydsl_matches pydsl_chain pydsl_reraise pydsl_forget",
    "threads": "pydsl_parallel pydsl_serve",
    "normal": "pydsl_standard_normal",
    "half": "__extendhfsf2 __truncsfhf2 __truncdfhf2 __truncsfbf2 __truncdfbf2",
}


def part_ir(key: str, triple: str) -> str:
    if key in ("half", "normal"):
        from importlib import resources

        return resources.files(__package__).joinpath(f"{key}.ll").read_text(encoding="utf-8")
    from pydsl.runtime.library import arrays, audit, callouts, calls, guards, host, memory, threads
    from pydsl.runtime.library.translate import translate

    if key == "boxes":
        from pydsl.runtime.library import boxes, instances, marshal, strings

        return translate([boxes, strings, instances, marshal], triple)
    if key == "exceptions":
        from pydsl.runtime.library import exceptions

        return translate([exceptions], triple)
    core = [host, memory, arrays, guards, calls, callouts, *[audit] * VERIFIES_BOXES]
    return translate(core if key == "core" else [threads], triple)
