# Before version 1.1.6, cmocka's own CMakeLists.txt ignores BUILD_SHARED_LIBS.
cmake_minimum_required(VERSION 3.22)
project(cmocka C)
add_library(cmocka STATIC src/cmocka.c)
target_include_directories(cmocka PRIVATE include)
target_compile_definitions(cmocka PRIVATE HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H)
