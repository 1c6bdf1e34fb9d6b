# What a wheel holds besides python/pipeline: the library inside the package, and the program on the PATH.
if(WIN32)
  set(library_name $<TARGET_FILE_NAME:pipeline_shared>)
else()
  set(library_name $<TARGET_SONAME_FILE_NAME:pipeline_shared>) # a wheel cannot hold links
endif()
install(PROGRAMS $<TARGET_FILE:pipeline_shared> DESTINATION pipeline RENAME ${library_name})
install(TARGETS pipeline RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
if(PIPELINE_LICENCES)
  install(DIRECTORY "${PIPELINE_LICENCES}/" DESTINATION pipeline/licences)
endif()
