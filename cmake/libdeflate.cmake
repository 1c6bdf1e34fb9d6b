# The CMakeLists.txt that libdeflate lacks before version 1.15.
cmake_minimum_required(VERSION 3.22)
project(deflate C)
file(GLOB_RECURSE sources lib/*.c)
add_library(libdeflate_static STATIC ${sources})
target_include_directories(libdeflate_static PRIVATE .)
set_target_properties(libdeflate_static PROPERTIES OUTPUT_NAME deflate)
