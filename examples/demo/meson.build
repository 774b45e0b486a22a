# tools/demo compiles this as a user would.
dungeon = executable('dungeon', 'dungeon.cpp', build_by_default: false)
