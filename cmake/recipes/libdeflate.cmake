# libdeflate has no CMakeLists.txt before version 1.15.
cmake_minimum_required(VERSION 3.22)
project(deflate C)
file(GLOB_RECURSE sources lib/*.c)
add_library(deflate STATIC ${sources})
target_include_directories(deflate PRIVATE .)
