# A user's project, built against an installed libweft_comm.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(weft 0.1 REQUIRED)
add_executable(with_weft_comm main.c)
target_link_libraries(with_weft_comm PRIVATE weft::weft_comm)
