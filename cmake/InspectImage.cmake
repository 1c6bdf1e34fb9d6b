# Writes what nvcc's intermediate files in PARTS say about a module to OUTPUT, as fields of a GpuImage, and
# removes them. Flags would mislead: -G with -dopt=on gives optimised code, and 0.3 needs no flag to be a double.
file(GLOB ptx_files "${PARTS}/*.ptx")
file(GLOB machine_code "${PARTS}/*.cubin")
list(GET ptx_files 0 ptx)
file(STRINGS "${ptx}" debug_marks REGEX "^\\.target .*debug")
file(STRINGS "${ptx}" fp64_lines REGEX "(add|sub|mul|fma|div|sqrt|rcp)\\.([a-z]+\\.)*f64")
list(LENGTH fp64_lines fp64_operations)

set(facts ".fp64_operations = ${fp64_operations}")
if(debug_marks)
  string(APPEND facts ", .is_debug = true")
endif()
if(NOT machine_code)
  string(APPEND facts ", .is_ptx_only = true")
endif()
file(WRITE "${OUTPUT}" "${facts}")
file(REMOVE_RECURSE "${PARTS}")
