# A libnvidia-ml.so.1 that plays a scene for NVIDIA's own nvidia-smi. It declares the few types that
# it needs, so it is built without NVIDIA's header.
file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/build/real-smi/usr/lib/nvidia/*/nvidia-smi)

# Every function that the programs look up needs a definition, if only one that is not supported.
set(names)
foreach(program IN LISTS programs)
  file(STRINGS ${program} found REGEX "^nvml[A-Z][A-Za-z0-9_]*$")
  list(APPEND names ${found})
endforeach()
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE ".+" "UNSUPPORTED(\\0)")
list(JOIN names "\n" stubs)
configure_file(stubs.c.in stubs.c @ONLY)

add_library(nvml_stand_in MODULE cards.cpp export_table.cpp links.cpp mig.cpp processes.cpp scene.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/stubs.c)
set_target_properties(nvml_stand_in PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME libnvidia-ml.so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml CXX_VISIBILITY_PRESET default
                      C_VISIBILITY_PRESET default)
