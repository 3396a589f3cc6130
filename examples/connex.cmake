# A CMake toolchain file for connexcc:
#   cmake -B build --toolchain examples/connex.cmake [-DCONNEX_MACHINE=rv32im]
set(CMAKE_SYSTEM_NAME Generic)
set(CONNEX_MACHINE connex CACHE STRING "A built-in machine or the absolute path of a description")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CONNEX_MACHINE)
set(CMAKE_SYSTEM_PROCESSOR "${CONNEX_MACHINE}")

set(CMAKE_C_COMPILER connexcc)
set(CMAKE_ASM_COMPILER connexcc)
set(CMAKE_C_FLAGS_INIT "--machine \"${CONNEX_MACHINE}\"")
set(CMAKE_ASM_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
# connexcc optimizes unless it is told not to.
set(CMAKE_C_FLAGS_DEBUG_INIT -O0)
set(CMAKE_CROSSCOMPILING_EMULATOR connex-sim)
