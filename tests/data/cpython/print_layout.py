"""Prints the running interpreter's row for lib/stack/cpython/layout.c, from its own headers."""

import dis
import re
import subprocess
import sys
import sysconfig
import tempfile

MINOR = sys.version_info.minor
THREAD, FRAME, CODE = "PyThreadState", "_PyInterpreterFrame", "PyCodeObject"


def at(struct, field):
    return f"offsetof({struct}, {field})"


offset = {
    "thread_native_id": at(THREAD, "native_thread_id"),
    "thread_context_version": at(THREAD, "context_ver"),
    "thread_frame": at(THREAD, "cframe" if MINOR < 13 else "current_frame"),
    "cframe_frame": MINOR < 13 and at("_PyCFrame", "current_frame"),
    "cframe_previous": MINOR < 13 and at("_PyCFrame", "previous"),
    "frame_code": at(FRAME, "f_code" if MINOR < 13 else "f_executable"),
    "frame_previous": at(FRAME, "previous"),
    "frame_instruction": at(FRAME, "prev_instr" if MINOR < 13 else "instr_ptr"),
    "frame_owner": at(FRAME, "owner"),
    "frame_locals": at(FRAME, "localsplus"),
    "frame_is_entry": MINOR < 12 and at(FRAME, "is_entry"),
    "code_first_line": at(CODE, "co_firstlineno"),
    "code_local_count": at(CODE, "co_nlocalsplus"),
    "code_instructions": at(CODE, "co_code_adaptive"),
    "ascii_data": "sizeof(PyASCIIObject)",
    "unicode_data": "sizeof(PyCompactUnicodeObject)",
}
interpreter = {
    "first_interpreter": (at("_PyRuntimeState", "interpreters.head"), "runtime_state.interpreters_head"),
    "next": (at("PyInterpreterState", "next"), "interpreter_state.next"),
    "first_thread": (at("PyInterpreterState", "threads.head"), "interpreter_state.threads_head"),
    "gc": (at("PyInterpreterState", "gc"), "interpreter_state.gc"),
    "gil": (
        at("_PyRuntimeState" if MINOR < 12 else "PyInterpreterState", "ceval.gil"),
        "interpreter_state.ceval_gil",
    ),
    "collecting": (at("struct _gc_runtime_state", "collecting"), "gc.collecting"),
}
others = {"code_stack_size": at(CODE, "co_stacksize"), "tuple_items": at("PyTupleObject", "ob_item")}
# What the code takes to be the same in every version.
constants = {
    at(THREAD, "next"): 8,
    at(CODE, "co_names"): 32,
    at(CODE, "co_filename"): 112,
    at(CODE, "co_qualname"): 128,
    at(CODE, "co_linetable"): 136,
    at("PyASCIIObject", "state"): 32,
    at("PyBytesObject", "ob_sval"): 32,
    at("PyCFunctionObject", "m_module"): 32,
    at("PyMethodDescrObject", "d_method"): 40,
    at("struct _gil_runtime_state", "last_holder"): 8,
    at("struct _gil_runtime_state", "locked"): 16,
}


def printing(fields):
    return "".join(f'printf(".{name} = %zu, ", {value});' for name, value in fields.items() if value)


described = {
    name: own if MINOR < 13 else at("_Py_DebugOffsets", path) for name, (own, path) in interpreter.items()
}
headers = ["runtime", "interp", "frame"] + ["interpframe"] * (MINOR >= 14)
program = f"""
#define Py_BUILD_CORE
#include <Python.h>
{"".join(f"#include <internal/pycore_{name}.h>{chr(10)}" for name in headers)}
{"".join(f'_Static_assert({field} == {value}, "{field}");' for field, value in constants.items())}
int main(void) {{
    printf(".offset = {{"); {printing(offset)}
    printf("}}, .interpreter = {{"); {printing(described)}
    printf("}}, "); {printing(others)}
}}
"""
with tempfile.TemporaryDirectory() as directory:
    compiler = ["cc", "-I", sysconfig.get_path("include"), "-xc", "-", "-o", f"{directory}/print"]
    subprocess.run(compiler, input=program, text=True, check=True)
    fields = subprocess.check_output(f"{directory}/print", text=True).replace(", }", "}")


def opcodes(pattern):
    codes = sorted(code for name, code in dis._all_opmap.items() if re.match(pattern, name))
    return '"' + "".join(f"\\x{code:02x}" for code in codes) + '"'


print(f"{{.minor = {MINOR}, {fields}{'.gil_in_runtime = true, ' * (MINOR < 12)}")
print(f".extended_arg = {dis.EXTENDED_ARG},")
print(f".calls = {opcodes('(PRE|INSTRUMENTED_)?CALL(?!_INTRINSIC)')},")
print(f".plain_loads = {opcodes('LOAD_(NAME|ATTR|METHOD)' if MINOR < 12 else 'LOAD_NAME')},")
print(f".flagged_loads = {opcodes('LOAD_GLOBAL' if MINOR < 12 else 'LOAD_(GLOBAL|ATTR)')}}},")
