# Writes the file IMAGE, or nothing if that is empty, to the C file OUTPUT as the GpuImage NAME.
set(text "#include \"platform/gpu.h\"\n")
if(IMAGE)
  file(READ "${IMAGE}" bytes HEX)
  file(READ "${IMAGE}.facts" facts)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND text "static _Alignas(16) const unsigned char data[] = {${bytes}};\n"
                     "const GpuImage gpu_image_${NAME} = {\"${NAME}\", data, sizeof data, ${TOOLKIT}, ${facts}};\n")
else()
  string(APPEND text "const GpuImage gpu_image_${NAME} = {.name = \"${NAME}\"};\n")
endif()
file(WRITE "${OUTPUT}" "${text}")
