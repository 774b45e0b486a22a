"""Run by gdb on a file with a variable called `anchor`. Prints, as JSON, what a compiled program
depends on in each type, constant and variable of that file whose name begins with sumac."""

import json

import gdb

facts = {}
table = gdb.lookup_global_symbol("anchor").symtab
for symbol in [*table.static_block(), *table.global_block()]:
    if not symbol.name.lower().startswith("sumac"):
        continue
    if symbol.addr_class == gdb.SYMBOL_LOC_CONST:
        facts[f"value of {symbol.name}"] = int(symbol.value())
    elif symbol.type.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ENUM):
        facts[f"size of {symbol.name}"] = symbol.type.sizeof
        facts[f"alignment of {symbol.name}"] = symbol.type.alignof
        for field in symbol.type.fields() if symbol.type.code != gdb.TYPE_CODE_ENUM else []:
            facts[f"offset of {symbol.name}.{field.name}"] = field.bitpos // 8
            facts[f"type of {symbol.name}.{field.name}"] = str(field.type)
    else:
        facts[f"type of {symbol.name}"] = str(symbol.type.strip_typedefs())
print(json.dumps(facts))
