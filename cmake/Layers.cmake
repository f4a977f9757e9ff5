# epsim_layer(FOLDER LIBRARY...) makes the library epsim_<last part of FOLDER> from the folder's
# sources, on top of the layers declared before it.
function(epsim_layer folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(epsim_${name} STATIC ${sources})
  target_include_directories(epsim_${name} PUBLIC ${PROJECT_SOURCE_DIR}/sim ${PROJECT_SOURCE_DIR})
  target_link_libraries(epsim_${name} PUBLIC ${EPSIM_LAYERS} ${ARGN})
  set(EPSIM_LAYERS epsim_${name} ${EPSIM_LAYERS} PARENT_SCOPE)
endfunction()
