# libtiff links zstd's compressor, which we never call and which takes minutes to optimise.
cmake_minimum_required(VERSION 3.22)
project(zstd C)
file(GLOB decompressor lib/common/*.c lib/decompress/*.c)
file(GLOB compressor lib/compress/*.c)
add_library(zstd STATIC ${decompressor} ${compressor})
target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM)
set_source_files_properties(${compressor} PROPERTIES COMPILE_OPTIONS "-O0;-DZSTD_NO_INLINE")
