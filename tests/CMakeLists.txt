# Each unit/test_*.c is one cmocka program; the other files in unit/ are helpers that all of them may use.
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
list(FILTER unit_helpers EXCLUDE REGEX "/test_[^/]*$")

add_library(unit_helpers STATIC ${unit_helpers})
target_include_directories(unit_helpers SYSTEM PUBLIC "${CMOCKA_INCLUDE_DIR}")
target_compile_definitions(unit_helpers PUBLIC PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_helpers PUBLIC pipeline_core "${CMOCKA_LIBRARY}")

foreach(source IN LISTS unit_tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE unit_helpers)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endforeach()

add_subdirectory(stand_in)
include(CommandLine.cmake)
