# Compiles each .cu file to a fat binary and embeds it as `gpu_image_NAME`. nvcc sees device code only, and its
# flags do not follow the build type: a Debug build keeps optimised kernels.
option(PIPELINE_CUDA "Build the CUDA kernels if nvcc is found" ON)
set(PIPELINE_CUDA_ARCHITECTURES all CACHE STRING "nvcc's -arch: all, native, sm_90, compute_75 ...")
set(PIPELINE_CUDA_FLAGS "" CACHE STRING "More flags for nvcc, such as -lineinfo or -G")

if(PIPELINE_CUDA)
  find_program(PIPELINE_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(PIPELINE_CUDA AND PIPELINE_NVCC)
  execute_process(COMMAND "${PIPELINE_NVCC}" --version OUTPUT_VARIABLE nvcc_version COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "release ([0-9]+)\\.([0-9]+)" nvcc_version "${nvcc_version}")
  math(EXPR PIPELINE_CUDA_TOOLKIT "1000 * ${CMAKE_MATCH_1} + 10 * ${CMAKE_MATCH_2}")
endif()

function(pipeline_add_cuda_kernels target)
  file(GLOB sources CONFIGURE_DEPENDS
       "${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu" "${PROJECT_SOURCE_DIR}/instrumentation/*.cu")
  separate_arguments(more_flags NATIVE_COMMAND "${PIPELINE_CUDA_FLAGS}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/kernels")
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    set(stem "${PROJECT_BINARY_DIR}/kernels/${name}")
    set(image "")
    if(PIPELINE_CUDA AND PIPELINE_NVCC)
      set(image "${stem}.fatbin")
      add_custom_command(
        OUTPUT "${image}"
        COMMAND "${PIPELINE_NVCC}" -fatbin -std=c++17 -arch=${PIPELINE_CUDA_ARCHITECTURES} --fmad=false
                -Xfatbin=-compress-all "$<$<BOOL:${PIPELINE_WERROR}>:-Werror=all-warnings>" ${more_flags}
                -I "${PROJECT_SOURCE_DIR}" -MD -MF "${stem}.d" "${source}" -o "${image}"
        DEPENDS "${source}" DEPFILE "${stem}.d" COMMAND_EXPAND_LISTS VERBATIM)
    endif()
    add_custom_command(
      OUTPUT "${stem}_image.c"
      COMMAND "${CMAKE_COMMAND}" -DNAME=${name} -DTOOLKIT=${PIPELINE_CUDA_TOOLKIT} "-DIMAGE=${image}" "-DOUTPUT=${stem}_image.c"
              -P "${PROJECT_SOURCE_DIR}/cmake/EmbedImage.cmake"
      DEPENDS ${image} "${PROJECT_SOURCE_DIR}/cmake/EmbedImage.cmake" VERBATIM)
    target_sources(${target} PRIVATE "${stem}_image.c")
  endforeach()
endfunction()
