# libweft_comm is a small C library that loads libweft_comm_go.so from its own folder.
find_program(GO_EXECUTABLE go)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING OR NOT GO_EXECUTABLE)
  message(STATUS "Not building libweft_comm, which needs Go and a native build on Linux")
  return()
endif()

# A Go that is too old, or cannot get the modules, must not keep libweft from building.
set(go ${CMAKE_COMMAND} -E env --unset=GOOS --unset=GOARCH CC=${CMAKE_C_COMPILER} CGO_ENABLED=1 GOWORK=off
  ${GO_EXECUTABLE} -C ${CMAKE_CURRENT_SOURCE_DIR})
execute_process(COMMAND ${go} list -buildvcs=false -tags libweft_comm -deps . RESULT_VARIABLE failed ERROR_VARIABLE why OUTPUT_QUIET)
if(failed)
  message(WARNING "Not building libweft_comm, since ${GO_EXECUTABLE} cannot: ${why}")
  return()
endif()

# Go knows when its library is out of date, so it is asked each time.
set(go_library ${CMAKE_CURRENT_BINARY_DIR}/libweft_comm_go.so)
add_custom_target(weft_comm_go
  COMMAND ${go} build -buildvcs=false -trimpath -tags libweft_comm -buildmode=c-shared -o ${go_library} .
  BYPRODUCTS ${go_library} VERBATIM)

find_package(Threads REQUIRED)
add_library(weft_comm SHARED weft_comm.c loader.c)
add_library(weft::weft_comm ALIAS weft_comm)
add_dependencies(weft_comm weft_comm_go)
set_target_properties(weft_comm PROPERTIES
  C_STANDARD 11 C_STANDARD_REQUIRED ON C_VISIBILITY_PRESET hidden
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
target_compile_options(weft_comm PRIVATE -Wall -Wextra)
target_link_libraries(weft_comm PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Go cannot be unloaded, so neither can the record of having loaded it.
target_link_options(weft_comm PRIVATE LINKER:-z,nodelete)

configure_file(weft_comm.h ${PROJECT_BINARY_DIR}/include/weft_comm.h COPYONLY)
target_include_directories(weft_comm PUBLIC
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

install(TARGETS weft_comm EXPORT weft)
install(FILES ${go_library} TYPE LIB)
install(FILES weft_comm.h TYPE INCLUDE)
configure_file(weft_comm.pc.in weft_comm.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft_comm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(WEFT_BUILD_TESTS)
  add_subdirectory(test)
endif()
