"""Writes a seeded program whose structs hold each other in random nests of containers.

The program tells the place and the name of every object and field. It marks as hidden each field
whose type says nothing of what it holds.
"""

import random

HEADERS = """array deque forward_list list map memory optional set string tuple unordered_map
unordered_set variant vector""".split()

# Each is a type around T, and the statement that fills a variable V of it. FILL(X) fills the T at
# X. Containers are sized first, so that nothing moves after it has told its place.
EACH = "for (auto &e# : V) { FILL(e#) }"
MAPPED = "for (int i# = count(); i#--;) { auto &e# = V[KEY]; FILL(e#) }"
MULTI = ("for (int i# = count(); i#--;) { auto &e# = V.emplace(std::piecewise_construct, "
         "std::tuple<int>(i# / 2), std::tuple<>())->second; FILL(e#) }")
CXX_NESTS = [
    ("std::vector<T>", "V = decltype(value(V))(count()); " + EACH),
    ("std::vector<T>", "V = decltype(value(V))(count() + 1); V.pop_back(); " + EACH),
    ("std::deque<T>", "for (int i# = count(); i#--;) i# % 2 ? V.emplace_back() : "
     "V.emplace_front(); " + EACH),
    ("std::list<T>", "V.resize(count()); " + EACH),
    ("std::forward_list<T>", "V.resize(count()); " + EACH),
    ("std::map<int, T>", MAPPED.replace("KEY", "i#")),
    ("std::map<std::string, T>", MAPPED.replace("KEY", "std::string(20 + i#, 'k')")),
    ("std::multimap<int, T>", MULTI),
    ("std::unordered_map<long, T>", MAPPED.replace("KEY", "i#")),
    ("std::unordered_map<std::string, T>", MAPPED.replace("KEY", "std::string(9 + i#, 'k')")),
    ("std::unordered_multimap<int, T>", MULTI),
    ("std::unique_ptr<T>", "V = std::make_unique<T>(); FILL((*V))"),
    ("std::unique_ptr<T[]>", "V = std::make_unique<T[]>(1); FILL(V[0])"),
    ("std::shared_ptr<T>", "V = std::make_shared<T>(); FILL((*V))"),
    ("std::shared_ptr<T>", "V.reset(new T()); FILL((*V))"),
    ("Pointer<T>", "V = new T(); FILL((*V))"),
]
# These hold their T in themselves, so they are put only around what holds its own T elsewhere.
CXX_WRAPPERS = [
    ("std::array<T, 2>", EACH),
    ("std::tuple<char, T>", "FILL(std::get<1>(V))"),
]
CXX_LEAVES = [
    ("std::string", "V.assign(count() * 9, 'x');"),
    ("std::vector<bool>", "V.resize(count() * 128);"),
    ("std::vector<float>", "V.resize(count() * 4);"),
    ("std::set<std::string>", "for (int i# = count(); i#--;) V.emplace(30 + i#, 'x');"),
    ("std::unordered_set<int>", "for (int i# = count(); i#--;) V.insert(i#);"),
]
CXX_HIDDEN = [
    ("void *", "{ T *e# = new T(); V = e#; FILL((*e#)) }"),
    ("std::optional<T *>", "V = new T(); FILL((**V))"),
    ("std::variant<long, T *>", "V = new T(); FILL((*std::get<1>(V)))"),
]

ARRAY = "V = calloc(n#, sizeof *V); for (int i# = 0; i# < n#; i#++) { FILL(V[i#]) }"
C_NESTS = [
    ("__typeof__(T) *", "int n# = 1; " + ARRAY),
    ("__typeof__(T) *", "int n# = 1 + count(); " + ARRAY),
]
C_WRAPPERS = [("__typeof__(__typeof__(T)[2])", "for (int i# = 0; i# < 2; i#++) { FILL(V[i#]) }")]
C_LEAVES = [("char *", "V = calloc(1 + count(), 9);"), ("float *", "V = calloc(1 + count(), 4);")]
C_HIDDEN = [
    ("void *", "{ T *e# = calloc(1, sizeof *e#); V = e#; FILL((*e#)) }"),
    ("union { T *p; char *q; }", "V.p = calloc(1, sizeof *V.p); FILL((*V.p))"),
]
SCALARS = ["char", "int", "double", "long", "short"]

PROLOGUE = """#include "truth.h"
static int budget = 1500;
static int count(void) {
    return budget-- < 0 ? rand() % 2 : rand() % 16 ? rand() % 4 : 20 + rand() % 20;
}
"""
CXX_PROLOGUE = "".join(f"#include <{name}>\n" for name in HEADERS) + """
template <class T> using Pointer = T *;
template <class T> T value(T &);
"""


def around(outer, inner, level):
    """Puts one (type, statement) inside another."""
    statement = outer[1].replace("#", str(level)).replace("V", "@").replace("T", inner[0])
    before, _, rest = statement.partition("FILL(")
    depth, end = 1, 0
    while rest and depth:
        depth += (rest[end] == "(") - (rest[end] == ")")
        end += 1
    filled = "{ " + inner[1].replace("@", rest[:end - 1]) + " }" if rest else ""
    return outer[0].replace("T", inner[0]), before + filled + rest[end:]


def random_field(rng, is_cxx, later):
    """A type, the statement that fills "@" of that type, and whether it is hidden."""
    nests, wrappers, leaves, hidden = ((CXX_NESTS, CXX_WRAPPERS, CXX_LEAVES, CXX_HIDDEN) if is_cxx
                                       else (C_NESTS, C_WRAPPERS, C_LEAVES, C_HIDDEN))
    if not later or rng.random() < 0.15:
        return (*around(rng.choice(leaves), ("", ""), 0), False)
    target = rng.choice(later)
    nest = (target, f"fill_{target}(&@);")
    if rng.random() < 0.12:
        kind, statement = around(rng.choice(hidden), nest, 0)
        return kind, statement, True
    nest = around(rng.choice(nests), nest, 0)
    for level in range(1, rng.choice([1, 1, 2, 3])):
        nest = around(rng.choice(nests + wrappers), nest, level)
    return (*nest, False)


def program(seed, is_cxx, structs=6):
    rng = random.Random(seed)
    text = (CXX_PROLOGUE if is_cxx else "") + PROLOGUE
    for number in reversed(range(structs)):
        name = f"S{number}"
        later = [f"S{other}" for other in range(number + 1, structs)]
        members, statements = "", ""
        for index in range(rng.randint(2, 4)):
            kind, statement, is_hidden = random_field(rng, is_cxx, later)
            members += f"    {rng.choice(SCALARS)} s{index};\n    {kind} f{index};\n"
            statements += (f'    tell("{"hidden" if is_hidden else "field"}", &it->f{index}, '
                           f'sizeof it->f{index}, "{name}.f{index}");\n'
                           f"    {{ {statement.replace('@', f'it->f{index}')} }}\n")
        if is_cxx and rng.random() < 0.3:
            members += "    virtual void act() {}\n"
        text += (f"struct {name} {{\n{members}}};\n" if is_cxx
                 else f"typedef struct {rng.choice([name, ''])} {{\n{members}}} {name};\n")
        text += (f"static void fill_{name}({name} *it) {{\n"
                 f'    tell("object", it, sizeof *it, "{name}");\n'
                 f"{statements}}}\n")
    made = "new S0()" if is_cxx else "calloc(1, sizeof *g_pointer)"
    return text + f"""S0 g_value, *g_pointer;
int main(void) {{
    srand({seed});
    fill_S0(&g_value);
    fill_S0(g_pointer = {made});
    return wait_for_snapshot();
}}
"""
