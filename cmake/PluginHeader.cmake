# Makes include/epsim/plugin.hpp, the one header that a plug-in needs: the interfaces of the
# policies, each after the headers of ours that it includes.
function(append_header header)
  if(NOT header IN_LIST plugin_headers)
    list(APPEND plugin_headers ${header})
    set(file ${PROJECT_SOURCE_DIR}/sim/${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
    list(TRANSFORM includes REPLACE "#include \"" "")
    foreach(included ${includes})
      append_header(${included})
    endforeach()
    string(REGEX MATCHALL "#include <[^>]+>\n" includes "${text}")
    set(plugin_includes ${plugin_includes} ${includes} PARENT_SCOPE)
    string(REGEX REPLACE "#(include|pragma once)[^\n]*\n+" "" text "${text}")
    set(plugin_text "${plugin_text}\n// ${header}\n\n${text}" PARENT_SCOPE)
    set(plugin_headers ${plugin_headers} PARENT_SCOPE)
  endif()
endfunction()

foreach(interface instance_balancer batch_policy scaling_policy)
  append_header(policy/${interface}.hpp)
endforeach()
list(REMOVE_DUPLICATES plugin_includes)
list(SORT plugin_includes)
list(JOIN plugin_includes "" plugin_includes)

# Any change to those headers makes another version, so nobody has to remember to count.
string(SHA256 digest "${plugin_text}")
string(SUBSTRING ${digest} 0 12 digest)
set(plugin_version ${PROJECT_VERSION}-${digest})
set(plugin_stamp "epsim-plugin-headers:")
target_compile_definitions(epsim_policy PRIVATE
  EPSIM_PLUGIN_STAMP="${plugin_stamp}" EPSIM_PLUGIN_VERSION="${plugin_version}")

set(plugin_header ${PROJECT_BINARY_DIR}/include/epsim/plugin.hpp)
file(CONFIGURE OUTPUT ${plugin_header} @ONLY CONTENT [=[
// All that a plug-in of epsim needs; see plugins.md in the manual. Generated: do not edit it.
#pragma once

#ifdef _GLIBCXX_DEBUG
#error "_GLIBCXX_DEBUG changes the layout of types that a plug-in shares with epsim"
#endif

@plugin_includes@
#pragma GCC visibility push(default)
@plugin_text@
// The program looks for this before it loads a library.
extern "C" {
[[gnu::used]] inline const char epsim_plugin_headers[] = "@plugin_stamp@@plugin_version@";
}

#pragma GCC visibility pop
]=])

# A plug-in calls the program's own functions, such as values::integer.
target_link_options(epsim PRIVATE
  LINKER:--export-dynamic-symbol=_ZN5epsim* LINKER:--export-dynamic-symbol=_ZNK5epsim*)

# epsim_plugin(NAME SOURCE) builds plugins/NAME.so, for the tests and the linters.
function(epsim_plugin name source)
  add_library(plugin_${name} MODULE ${source})
  target_include_directories(plugin_${name} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/include)
  set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} UNITY_BUILD OFF
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
endfunction()
