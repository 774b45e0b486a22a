"""tools/check-layout accepts a tree that keeps the rules, and names each violation that is planted.

Each test adds files to a small valid tree and builds it with Meson. The violations must be exactly
the expected ones, so the files that keep the rules are tested too.
"""

import itertools
import platform

ORDER = ["base", "os", "config", "format", "heap", "stack", "track", "snapshot", "control", "api",
         "shim"]
PEERS = [{"config", "format"}, {"heap", "stack"}]
HEAP_ORDER = ["heap/backend", "heap/local", "heap/inspect", "heap"]
VALID_TREE = {
    "include/sumac/heap.h": "#include <stddef.h>",
    "src/base/text.h": "int base_text(void);",
    "src/base/text.c": '#include "text.h"\nint base_text(void) { return 1; }',
    "src/os/os.h": "int os_pid(void);",
    "src/os/pid.c": "#include <unistd.h>\nint os_pid(void) { return getpid(); }",
    "src/format/snapshot.h": "#include <stdint.h>",
    "src/heap/heap.c": """
        #include "os/os.h"
        #include <errno.h>
        #include <string.h>
        #include <sumac/heap.h>
        int heap_call(char *text) { return os_pid() + errno + strlen(text); }
    """,
}


def violations(project, files, unbuilt=()):
    files = VALID_TREE | files
    sources = [name for name in files if name.endswith(".c") and name not in unbuilt]
    folders = sorted({name.split("/")[0] for name in sources})
    project.write(files | {
        f"{folder}/meson.build": "static_library('{}', {}, include_directories: headers)".format(
            folder, [name.split("/", 1)[1] for name in sources if name.startswith(folder)])
        for folder in folders})
    project.write({"meson.build": "project('p', 'c')\nheaders = include_directories('include', "
                   "'src')\n" + "".join(f"subdir('{folder}')\n" for folder in folders)})
    if not (project.root / "build").exists():
        assert project.run("meson", "setup", "build").returncode == 0
    result = project.run("tools/check-layout")
    assert result.stderr == ""
    lines = result.stdout.splitlines()[:-1]
    assert result.returncode == bool(lines)
    return sorted(lines)


def assert_begin_with(lines, *starts):
    assert len(lines) == len(starts), lines
    assert [line[:len(start)] for line, start in zip(lines, sorted(starts))] == sorted(starts)


def caller(name, *callees):
    return "".join(f"int {callee}(void);\n" for callee in callees) + (
        f"int {name}(void) {{ return 0{''.join(f' + {callee}()' for callee in callees)}; }}")


def upward_pairs(order):
    return [(user, used) for user, used in itertools.permutations(order, 2)
            if order.index(user) < order.index(used) or {user, used} in PEERS]


def test_a_valid_tree_passes_until_a_source_changes(project):
    assert violations(project, {}) == []
    assert_begin_with(violations(project, {"src/base/text.c": caller("base_text", "os_pid")}),
                      "src/base/text.c: its object uses os_pid of src/os/pid.c: src/os is not")


def test_every_pair_of_layers_includes_and_calls_downwards_only(project):
    files, expected = {}, []
    for order in ORDER, HEAP_ORDER:
        tag = f"of_{len(order)}"
        functions = {layer: f"{layer.replace('/', '_')}_{tag}" for layer in order}
        for layer in order:
            files[f"src/{layer}/{tag}.h"] = ""
            files[f"src/{layer}/{tag}.c"] = caller(functions[layer])
            files[f"src/{layer}/user_{tag}.c"] = "".join(
                f'#include "{used}/{tag}.h"\n' for used in order) + caller(
                    "user_" + functions[layer], *functions.values())
        for user, used in upward_pairs(order):
            place = f"src/{user}/user_{tag}.c"
            expected += [f"{place}:{order.index(used) + 1}: includes src/{used}/{tag}.h: ",
                         f"{place}: its object uses {functions[used]} of src/{used}/{tag}.c: "]
    assert_begin_with(violations(project, files), *expected)


def test_an_include_is_found_however_it_is_written(project):
    header = """
        #include "../os/os.h"
        #  include <os/os.h>
        /*
        #include "os/os.h" */
        #if 0
        #include "os/os.h" // for another machine
        #endif
    """
    assert_begin_with(violations(project, {"src/base/a.h": header}),
                      *(f"src/base/a.h:{line}: includes src/os/os.h" for line in (1, 2, 6)))


def test_clients_use_only_public_headers_and_the_command_also_the_formats(project):
    text = '#include <sumac/heap.h>\n#include "own.h"\n#include "format/snapshot.h"\n' \
           '#include "base/text.h"'
    libraries = ["src/engine", "src/probes", "examples/game"]
    files = {f"{folder}/{name}": content for folder in [*libraries, "tools/sumac"]
             for name, content in (("a.h", text), ("own.h", ""))}
    files |= {"src/api/a.h": '#include "engine/own.h"',
              "include/sumac/leaky.h": '#include "base/text.h"',
              "src/format/private.h": '#include "base/text.h"',
              "src/format/shared.h": '#include "base/text.h"',
              "src/format/snapshot.h": '#include "shared.h"'}
    assert_begin_with(
        violations(project, files), "tools/sumac/a.h:4: includes src/base/text.h",
        "src/api/a.h:1: includes src/engine/own.h", "include/sumac/leaky.h:1: includes",
        "src/format/shared.h:1: includes src/base/text.h: the command includes this header",
        *(f"{folder}/a.h:{line}: includes" for folder in libraries for line in (3, 4)))


def test_code_that_escapes_the_checks_is_a_violation(project):
    files = {"src/misc/a.h": "", "src/heap/misc/a.h": "", "src/api/unbuilt.c": ""}
    assert_begin_with(violations(project, files, unbuilt=["src/api/unbuilt.c"]),
                      "src/misc: is in no layer", "src/heap/misc: is in no layer",
                      "src/api/unbuilt.c: cannot be checked")


def test_a_headers_functions_are_defined_by_the_file_or_folder_of_its_name(project):
    assert_begin_with(violations(project, {
        "src/track/tags.h": """
            /* Not elsewhere(), which is only used here. */
            #define TWICE() \\
                (elsewhere() + elsewhere())
            static inline int once(void) { if (1) { return '}'; } return elsewhere(); }
            int in_file(void);
            int in_folder(void);
            __attribute__((cold)) int
            misplaced(void);
        """,
        "src/track/tags.c": caller("in_file"),
        "src/track/tags/inner.c": caller("in_folder"),
        "src/track/tags_more.c": caller("misplaced") + caller("elsewhere"),
        "src/engine/other_program.c": caller("in_file"),
    }), "src/track/tags.h:8: declares misplaced, which src/track/tags_more.c defines")


def test_a_cycle_of_calls_is_found_in_each_program(project):
    files, expected = {}, []
    for folder in "src/track", "src/engine", "tools/sumac":
        files |= {f"{folder}/{name}.c": caller(name, callee)
                  for name, callee in ("ab", "bc", "ca", "da")}
        expected += [f"{folder}/a.c: calls b of {folder}/b.c, which calls c of {folder}/c.c, "
                     f"which calls a of {folder}/a.c;"]
    assert_begin_with(violations(project, files), *expected)


def test_only_the_os_layer_reaches_the_kernel(project):
    instruction = "svc 0" if platform.machine() == "aarch64" else "syscall"
    raw = f'void raw(void) {{ __asm__ volatile("{instruction}"); }}'
    printing = '#include <stdio.h>\nvoid print(FILE *to) { fprintf(to, "%p", to); }'
    assert_begin_with(
        violations(project, {
            "src/os/raw.c": raw, "src/stack/raw.c": raw, "src/engine/raw.c": raw,
            "src/os/inline.h": "#include <unistd.h>\nstatic inline int id() { return getuid(); }",
            "src/track/inlined.c": '#include "os/inline.h"\nint user(void) { return id(); }',
            "src/heap/wrapper.c": caller("wrapper", "syscall"),
            "src/shim/print.c": printing, "src/api/print.c": printing,
            "src/engine/print.c": printing}),
        "src/stack/raw.c: its object has a system call instruction in raw;",
        "src/engine/raw.c: its object has a system call instruction in raw;",
        "src/track/inlined.c: its object uses getuid, which is not on the list",
        "src/heap/wrapper.c: its object uses syscall, which is not on the list",
        "src/api/print.c: its object uses fprintf, which is not on the list")


def test_only_the_listed_files_below_the_api_wait_for_a_lock(project):
    waiters = ["heap/wait", "track/wait", "track/core/flag", "api/wait"]
    assert_begin_with(
        violations(project, {"src/os/lock.c": caller("os_lock_contended")} | {
            f"src/{name}.c": caller(name.replace("/", "_"), "os_lock_contended")
            for name in waiters}),
        "src/heap/wait.c: its object waits for a lock",
        "src/track/wait.c: its object waits for a lock")
