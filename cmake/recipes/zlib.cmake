# zlib's own CMakeLists.txt needs files that Debian's source package leaves out.
cmake_minimum_required(VERSION 3.22)
project(zlib C)
file(GLOB sources *.c)
add_library(z STATIC ${sources})
target_compile_definitions(z PRIVATE HAVE_UNISTD_H)
