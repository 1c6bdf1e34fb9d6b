# Another project that uses the installed package.
cmake_minimum_required(VERSION 3.22)
project(package_user C)
find_package(pipeline 0.1 REQUIRED)
foreach(kind pipeline static)
  add_executable(with_${kind} "${EXAMPLE}")
  target_link_libraries(with_${kind} PRIVATE pipeline::${kind} m)
endforeach()
