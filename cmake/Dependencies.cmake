# The libraries that the product links.
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

add_library(pipeline_dependencies INTERFACE)
target_include_directories(pipeline_dependencies SYSTEM INTERFACE "${JANSSON_INCLUDE_DIR}")
target_link_libraries(pipeline_dependencies INTERFACE
  TIFF::TIFF PNG::PNG ZLIB::ZLIB "${JANSSON_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} $<$<BOOL:${UNIX}>:m>)
