# Defines the targets tickwire::shared and tickwire::static.
if(TARGET tickwire::shared)
  return()
endif()
get_filename_component(_tickwire_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(tickwire::shared SHARED IMPORTED)
set_target_properties(tickwire::shared PROPERTIES
  IMPORTED_LOCATION "${_tickwire_prefix}/lib/libtickwire.so.0"
  INTERFACE_INCLUDE_DIRECTORIES "${_tickwire_prefix}/include")

add_library(tickwire::static STATIC IMPORTED)
set_target_properties(tickwire::static PROPERTIES
  IMPORTED_LOCATION "${_tickwire_prefix}/lib/libtickwire.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_tickwire_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")

unset(_tickwire_prefix)
