# Builds the C libraries: libweft, and where there is Go libweft_comm. Go programs need none of this.
cmake_minimum_required(VERSION 3.21)
project(weft VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Element-wise reductions and narrow-float conversions on SIMD kernels")

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR "libweft needs the vector extensions of GCC or Clang, not ${CMAKE_C_COMPILER_ID}")
endif()

option(WEFT_BUILD_TESTS "Build the C tests" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Each family's file enables its own instruction set, and is empty on other architectures.
add_library(weft_objects OBJECT native/weft.c native/avx2.c native/avx512.c native/neon.c native/portable.c)
set_target_properties(weft_objects PROPERTIES
  C_STANDARD 11 C_STANDARD_REQUIRED ON C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_compile_options(weft_objects PRIVATE -Wall -Wextra -fno-fast-math)

# Users see the one public header, also when they add this folder to their own build.
configure_file(native/weft.h include/weft.h COPYONLY)

add_library(weft SHARED $<TARGET_OBJECTS:weft_objects>)
add_library(weft_static STATIC $<TARGET_OBJECTS:weft_objects>)
set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(weft_static PROPERTIES OUTPUT_NAME weft)
foreach(library weft weft_static)
  add_library(weft::${library} ALIAS ${library})
  if(UNIX) # for fenv.h, on CPUs other than x86-64 and arm64
    target_link_libraries(${library} PRIVATE m)
  endif()
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(TARGETS weft weft_static EXPORT weft)
install(FILES native/weft.h TYPE INCLUDE)
install(EXPORT weft NAMESPACE weft:: FILE weft-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_dir})

# Paths relative to the .pc file stay right under `cmake --install --prefix`.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(native/cmake/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(native/test)
endif()

option(WEFT_BUILD_COMM "Build libweft_comm, if this is Linux and has Go" ${PROJECT_IS_TOP_LEVEL})
if(WEFT_BUILD_COMM)
  add_subdirectory(bindings/c)
endif()
