# Reads lists from the meson.build files under ${root}, so that CMake needs no copy of them.

# sumac_read_meson(RESULT FOLDER PATTERN)    Sets RESULT to the quoted strings in the first group of
# PATTERN, which must match in FOLDER/meson.build. CMake runs again when that file changes.
function(sumac_read_meson result folder pattern)
  get_filename_component(file "${root}/${folder}/meson.build" ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  string(REGEX REPLACE "#[^\n]*" "" text "\n${text}")
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "Nothing in ${file} matches \"${pattern}\". If that file has changed, "
      "change Sumac's packaging/cmake/CMakeLists.txt to suit.")
  endif()
  string(REGEX MATCHALL "'[^']+'" strings "${CMAKE_MATCH_1}")
  string(REPLACE "'" "" strings "${strings}")
  set(${result} "${strings}" PARENT_SCOPE)
endfunction()

# sumac_read_sources(RESULT FOLDER VARIABLE...)    Sets RESULT to the full paths that
# FOLDER/meson.build lists as VARIABLE = files(...).
function(sumac_read_sources result folder)
  set(paths "")
  foreach(variable IN LISTS ARGN)
    sumac_read_meson(names ${folder} "\n${variable} = files\\(([^)]*)\\)")
    foreach(name IN LISTS names)
      list(APPEND paths "${root}/${folder}/${name}")
    endforeach()
  endforeach()
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()
