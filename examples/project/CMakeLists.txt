cmake_minimum_required(VERSION 3.21)
project(energy C)

add_library(energy energy.c)
add_executable(main main.c)
target_link_libraries(main energy m)
