# Builds Sumac's libraries as part of a CMake project, without Meson:
#
#   FetchContent_Declare(sumac GIT_REPOSITORY ... SOURCE_SUBDIR packaging/cmake)    # CMake 3.18
#   FetchContent_MakeAvailable(sumac)
# or
#   add_subdirectory(sumac/packaging/cmake)                                         # CMake 3.16
#
# The targets are those of find_package(sumac). install(TARGETS) takes the names on the right.
#
#   sumac::sumac           sumac                  libsumac.so
#   sumac::static          sumac-static           libsumac.a
#   sumac::engine          sumac-engine           libsumac-engine.so, with sumac::sumac
#   sumac::engine-static   sumac-engine-static    libsumac-engine.a, with sumac::static
#   sumac::command                                an installed sumac command of this version, if any
#
# A library is built only if the game uses it, and nothing is installed unless the game asks.
# The version and the lists of sources are read from the meson.build files. tests/from_source checks
# that the flags and the resulting libraries match Meson's.
cmake_minimum_required(VERSION 3.16...3.31)
project(sumac LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "Sumac needs Linux, and gcc or clang. Add it only for those, and elsewhere "
    "leave out its calls.")
endif()

option(SUMAC_SHIMS "Define malloc, free and the C++ operators. OFF leaves only the sumac_ names" ON)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  enable_language(CXX)
  set(only_if_used "")
else()
  set(only_if_used EXCLUDE_FROM_ALL)
endif()

get_filename_component(root "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)
include("${CMAKE_CURRENT_SOURCE_DIR}/read-meson.cmake")
include("${CMAKE_CURRENT_SOURCE_DIR}/isolate.cmake") # sets toolchain_flags

sumac_read_meson(version . "[ \n]version: ('[^']+')")
string(REGEX MATCH "^[0-9]+" major_version "${version}")
set(sumac_VERSION "${version}" CACHE INTERNAL "")

# Compiling. src/meson.build and src/engine/meson.build give the reason for each flag.

include_directories("${root}/include")
add_compile_definitions(_GNU_SOURCE "SUMAC_BUILD_VERSION=\"${version}\"")
add_compile_options(-O2 -g -fno-lto)

# The C files of every library are compiled with these flags.
set(c_flags -ftls-model=initial-exec -fno-plt "-include${root}/src/os/old_glibc.h")
set(core_flags ${c_flags} -fasynchronous-unwind-tables -fno-strict-aliasing -fno-builtin-malloc
  -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free -DSUMAC_ASSERTIONS=0)
set(large_files -D_FILE_OFFSET_BITS=64)

# sumac_add_objects(NAME SOURCES FLAG...)    Compiles a part that several libraries may hold, and
# sets NAME to its objects.
function(sumac_add_objects name sources)
  add_library(sumac-objects-${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_options(sumac-objects-${name} PRIVATE ${ARGN})
  if(NOT name STREQUAL "engine") # the engine knows libsumac only by its public headers
    target_include_directories(sumac-objects-${name} PRIVATE "${root}/src")
  endif()
  set(${name} "$<TARGET_OBJECTS:sumac-objects-${name}>" PARENT_SCOPE)
endfunction()

sumac_read_meson(layers src "foreach layer : \\[([^]]+)\\]")
set(sources "")
foreach(layer IN LISTS layers)
  sumac_read_sources(layer_sources src/${layer} ${layer}_sources)
  list(APPEND sources ${layer_sources})
endforeach()
sumac_add_objects(core "${sources}" ${core_flags} ${large_files})

sumac_read_sources(sources src/engine engine_sources)
sumac_add_objects(engine "${sources}" ${c_flags} ${large_files} -fexceptions)

set(shared_objects ${core})
set(archive_objects ${core})
set(archive_cxx_objects "")
if(SUMAC_SHIMS)
  sumac_read_sources(sources src/shim libc_shim_sources)
  sumac_add_objects(libc "${sources}" ${core_flags} ${large_files})
  sumac_read_sources(sources src/shim mapping_shim_sources) # defines both mmap and mmap64
  sumac_add_objects(mappings "${sources}" ${core_flags})
  sumac_read_sources(sources src/shim cxx_shim_sources)
  sumac_add_objects(operators "${sources}" ${core_flags} ${large_files})
  sumac_read_sources(sources src/shim cxx_runtime_shared preload_shim_sources)
  sumac_add_objects(shared_only "${sources}" ${core_flags} ${large_files})
  list(APPEND shared_objects ${libc} ${mappings} ${operators} ${shared_only})
  list(APPEND archive_objects ${libc} ${mappings})

  # Only the archive's operator new needs a C++ compiler, so a game in C does without that member.
  if(CMAKE_CXX_COMPILER_LOADED)
    sumac_read_sources(sources src/shim cxx_runtime_archive)
    sumac_add_objects(cxx_runtime "${sources}" ${large_files})
    set(archive_cxx_objects ${operators} ${cxx_runtime})
  endif()
endif()

# The shared libraries.

function(sumac_add_shared name)
  add_library(${name} SHARED ${only_if_used} ${ARGN})
  set_target_properties(${name} PROPERTIES
    VERSION ${version} SOVERSION ${major_version} LINKER_LANGUAGE C INSTALL_RPATH "")
  target_include_directories(${name} SYSTEM INTERFACE "${root}/include")
  target_link_options(${name} PRIVATE -Wl,--as-needed -Wl,--no-undefined -Wl,-z,nodelete -Wl,-z,now)
  target_link_libraries(${name} PRIVATE
    -Wl,--push-state,--no-as-needed,-l:libpthread.so.0,-l:libdl.so.2,--pop-state -pthread)
endfunction()

sumac_add_shared(sumac ${shared_objects})
sumac_add_shared(sumac-engine ${engine})
target_link_options(sumac-engine PRIVATE -Wl,-Bsymbolic-functions)
target_link_libraries(sumac-engine PUBLIC sumac)
set_target_properties(sumac-engine PROPERTIES INSTALL_RPATH "$ORIGIN")

# The archives. CMake packs each in the ordinary way, and src/make-archive then replaces the file.

separate_arguments(compiler UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1}")
list(PREPEND compiler "${CMAKE_C_COMPILER}")
list(APPEND compiler ${toolchain_flags})
if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILER_ID MATCHES "Clang")
  list(APPEND compiler "--target=${CMAKE_C_COMPILER_TARGET}")
endif()
set(binutils "")
foreach(tool IN ITEMS ar objcopy readelf)
  execute_process(COMMAND ${compiler} -print-prog-name=${tool}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND binutils "${path}")
endforeach()

# sumac_add_archive(NAME OBJECTS [CXX_OBJECTS])    The C++ objects are kept out of the target itself,
# because CMake would link every program that uses such a target as C++.
function(sumac_add_archive name objects)
  add_library(${name}-static STATIC ${only_if_used} ${objects})
  set_target_properties(${name}-static PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  target_include_directories(${name}-static SYSTEM INTERFACE "${root}/include")
  set(parts "$<TARGET_FILE:${name}-static>")
  if(ARGN)
    add_library(${name}-cxx STATIC EXCLUDE_FROM_ALL ${ARGN})
    set_target_properties(${name}-cxx PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
    add_dependencies(${name}-static ${name}-cxx)
    list(APPEND parts "$<TARGET_FILE:${name}-cxx>")
    # An empty source that depends on the C++ objects, so that changing them repacks the archive.
    add_custom_command(OUTPUT repack.c DEPENDS ${name}-cxx VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E touch repack.c)
    target_sources(${name}-static PRIVATE "${PROJECT_BINARY_DIR}/repack.c")
  endif()
  add_custom_command(TARGET ${name}-static POST_BUILD VERBATIM
    COMMAND bash "${root}/src/make-archive" "$<TARGET_FILE:${name}-static>" ${binutils} ${parts}
      -- ${compiler})
endfunction()

sumac_add_archive(sumac "${archive_objects}" ${archive_cxx_objects})
# A program that links the archive exports Sumac's names, so that its plugins share its copy.
target_link_libraries(sumac-static INTERFACE
  -pthread ${CMAKE_DL_LIBS} "-Wl,--export-dynamic-symbol='sumac_*'")
sumac_add_archive(sumac-engine "${engine}")
target_link_libraries(sumac-engine-static INTERFACE sumac-static)

target_compile_definitions(sumac-engine INTERFACE SUMAC_WITH_ENGINE)
target_compile_definitions(sumac-engine-static INTERFACE SUMAC_WITH_ENGINE)
add_library(sumac::sumac ALIAS sumac)
add_library(sumac::static ALIAS sumac-static)
add_library(sumac::engine ALIAS sumac-engine)
add_library(sumac::engine-static ALIAS sumac-engine-static)

# The command needs libdw, GLib and more, so only Meson builds it. It must be of this version,
# because it reads the library's own structures in a core file or a stopped game.

find_program(SUMAC_COMMAND sumac DOC "An installed sumac command, for the target sumac::command")
set(command_version "")
if(SUMAC_COMMAND)
  execute_process(COMMAND "${SUMAC_COMMAND}" --version
    OUTPUT_VARIABLE command_version OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(command_version STREQUAL "sumac ${version}")
  add_executable(sumac::command IMPORTED GLOBAL)
  set_target_properties(sumac::command PROPERTIES IMPORTED_LOCATION "${SUMAC_COMMAND}")
else()
  message(STATUS "Sumac: there is no target sumac::command. To get it, install the command of "
    "version ${version}, and set SUMAC_COMMAND to its path if it is not found.")
endif()
