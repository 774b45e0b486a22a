"""Calls OpenGL and EGL by name, with the numbers of Khronos's registry."""

import ctypes
import re
from pathlib import Path

REGISTRY = Path("/usr/share/khronos-api/gl.xml")


class Library:
    """gl.BindBuffer("ARRAY_BUFFER", 1) calls glBindBuffer. A list is passed as an array."""

    def __init__(self, path, registry=REGISTRY):
        self.enums = {name: int(value, 16) for value, name in re.findall(
            r'<enum value="(0x\w{1,8})" name="GL_(\w+)"', Path(registry).read_text())}
        self.find = ctypes.CDLL(path).eglGetProcAddress
        self.find.restype = ctypes.c_void_p
        self.functions = {}
        self.log = []

    def convert(self, value):
        if isinstance(value, list):
            kind = ctypes.c_float if value and isinstance(value[0], float) else ctypes.c_int
            return (kind * len(value))(*value)
        if isinstance(value, float):
            return ctypes.c_float(value)
        value = self.enums[value] if isinstance(value, str) else value
        return ctypes.c_ssize_t(value) if isinstance(value, int) else value

    def call(self, name, *arguments):
        if name not in self.functions:
            self.functions[name] = ctypes.CFUNCTYPE(ctypes.c_ssize_t)(self.find(name.encode()))
        self.log.append((name, *arguments))
        return self.functions[name](*map(self.convert, arguments))

    def __getattr__(self, name):
        return lambda *arguments: self.call(f"gl{name}", *arguments)

    def result_of(self, name, *arguments):
        """The integer that a call stores through its last argument."""
        result = ctypes.c_int()
        self.call(f"gl{name}", *arguments, ctypes.byref(result))
        return result.value

    def errors(self):
        found = []
        while error := self.GetError() & 0xffff:
            found.append(error)
        del self.log[-1]
        return found

    def extensions(self):
        return {ctypes.string_at(self.GetStringi("EXTENSIONS", index)).decode()
                for index in range(self.result_of("GetIntegerv", "NUM_EXTENSIONS"))}
