# Keeps the game's build settings away from Sumac. A subdirectory inherits them all, and many would
# break a malloc or slow it: -O0, link-time optimisation, a sanitizer, a unity build, a define such
# as SUMAC_DISABLE, or an include directory with a header named like one of Sumac's.
#
# The rule is that Sumac takes only the flags that choose the machine, the toolchain, hardening and
# the form of debug information. They are left in toolchain_flags. Everything that is set here is
# local to Sumac's directory, so the game sees no change.

set(kept_flags
  "-m(32|64|arch=.*|tune=.*|cpu=.*|abi=.*|branch-protection=.*|stackrealign)"
  "--(target|sysroot|gcc-toolchain|gcc-install-dir)=.*" "-[BL].+" "-fuse-ld=(bfd|lld)"
  "-f(cf-protection.*|stack-protector.*|stack-clash-protection|no-omit-frame-pointer)"
  "-Wl,(-z,relro|--build-id.*)" "-gdwarf-[0-9]" "-f(file|debug|macro)-prefix-map=.*")
list(JOIN kept_flags "|" kept_flags)

# The game may have enabled one language only, so the flags of both apply to both.
separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}")
get_directory_property(options COMPILE_OPTIONS)
string(GENEX_STRIP "${options}" options)
separate_arguments(link_flags UNIX_COMMAND "${CMAKE_SHARED_LINKER_FLAGS}")
set(toolchain_flags ${flags} ${options} ${link_flags})
# Join the flags that take their value as a second word.
string(REGEX REPLACE "(^|;)--?(target|sysroot);" "\\1--\\2=" toolchain_flags "${toolchain_flags}")
string(REGEX REPLACE "(^|;)(-[BL]);" "\\1\\2" toolchain_flags "${toolchain_flags}")
set(cxx_library ${toolchain_flags})
list(FILTER cxx_library INCLUDE REGEX "^-stdlib=")
list(FILTER toolchain_flags INCLUDE REGEX "^(${kept_flags})$")
list(REMOVE_DUPLICATES toolchain_flags)

foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_DIRECTORIES
                          LINK_LIBRARIES LINK_OPTIONS)
  set_property(DIRECTORY PROPERTY ${property} "")
endforeach()

set(compile_flags ${toolchain_flags})
list(FILTER compile_flags EXCLUDE REGEX "^-(L|Wl,|fuse-ld=)")
add_compile_options(${compile_flags} "$<$<COMPILE_LANGUAGE:CXX>:${cxx_library}>")
# Older projects pass flags to add_definitions(). CMake has no way to list or clear those, so the
# ones that would do harm are overridden.
add_compile_options(-w -fno-sanitize=all -fno-fast-math "$<$<COMPILE_LANGUAGE:CXX>:-fexceptions>")
add_link_options(${toolchain_flags})

# These variables are set to nothing, because unset() would uncover a value in the cache.
foreach(configuration IN ITEMS "" ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  string(TOUPPER "_${configuration}" suffix)
  string(REGEX REPLACE "^_$" "" suffix "${suffix}")
  foreach(kind IN ITEMS C CXX SHARED_LINKER STATIC_LINKER)
    set(CMAKE_${kind}_FLAGS${suffix} "")
  endforeach()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
  set(CMAKE${suffix}_POSTFIX "") # it would change the soname
endforeach()
foreach(tool IN ITEMS CLANG_TIDY CPPCHECK CPPLINT INCLUDE_WHAT_YOU_USE)
  set(CMAKE_C_${tool} "")
  set(CMAKE_CXX_${tool} "")
endforeach()
foreach(setting IN ITEMS AUTOMOC AUTORCC AUTOUIC COMPILE_WARNING_AS_ERROR CXX_SCAN_FOR_MODULES
                         INCLUDE_CURRENT_DIR LINK_WHAT_YOU_USE UNITY_BUILD VISIBILITY_INLINES_HIDDEN)
  set(CMAKE_${setting} OFF)
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
