# The libraries that the product links.
option(PIPELINE_STATIC "Link every library but the C library statically" OFF)

find_package(Threads REQUIRED)
add_library(pipeline_dependencies INTERFACE)

set(usual_suffixes ${CMAKE_FIND_LIBRARY_SUFFIXES})
if(PIPELINE_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .lib)
endif()
find_package(ZLIB REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PNG REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

# An archive does not bring its own libraries along: libtiff's pkg-config file lists them.
set(tiff_codecs "")
if(PIPELINE_STATIC)
  get_filename_component(tiff_folder "${TIFF_LIBRARY_RELEASE}" DIRECTORY)
  file(STRINGS "${tiff_folder}/pkgconfig/libtiff-4.pc" tiff_needs REGEX "^Libs.private:")
  string(REGEX MATCHALL " -l[^ ]+" tiff_needs "${tiff_needs}")
  list(TRANSFORM tiff_needs REPLACE "^ -l" "")
  list(REMOVE_ITEM tiff_needs m z pthread stdc++)
  foreach(codec IN LISTS tiff_needs)
    find_library(PIPELINE_${codec}_LIBRARY ${codec} HINTS "${tiff_folder}" REQUIRED)
    list(APPEND tiff_codecs "${PIPELINE_${codec}_LIBRARY}")
  endforeach()
  if("webp" IN_LIST tiff_needs)
    find_library(PIPELINE_sharpyuv_LIBRARY sharpyuv)
    list(APPEND tiff_codecs "$<$<BOOL:${PIPELINE_sharpyuv_LIBRARY}>:${PIPELINE_sharpyuv_LIBRARY}>")
  endif()
  if("Lerc" IN_LIST tiff_needs)
    list(APPEND tiff_codecs -l:libstdc++.a -static-libgcc)
  endif()
endif()
set(CMAKE_FIND_LIBRARY_SUFFIXES ${usual_suffixes})

target_include_directories(pipeline_dependencies SYSTEM INTERFACE
  ${TIFF_INCLUDE_DIRS} ${PNG_INCLUDE_DIRS} ${ZLIB_INCLUDE_DIRS} "${JANSSON_INCLUDE_DIR}")
target_link_libraries(pipeline_dependencies INTERFACE
  ${TIFF_LIBRARIES} ${tiff_codecs} ${PNG_LIBRARY} ${ZLIB_LIBRARIES} "${JANSSON_LIBRARY}"
  Threads::Threads ${CMAKE_DL_LIBS} $<$<BOOL:${UNIX}>:m>)
