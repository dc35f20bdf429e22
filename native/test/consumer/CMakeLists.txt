# A user's project, built against an installed libweft.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(weft 0.1 REQUIRED)
foreach(library weft weft_static)
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} PRIVATE weft::${library})
endforeach()
