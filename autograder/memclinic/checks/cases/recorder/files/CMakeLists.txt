cmake_minimum_required(VERSION 3.19)

# PyTorch's Python package holds libtorch, so the Python on the PATH knows where it is.
find_program(PYTHON NAMES python3 python NAMES_PER_DIR REQUIRED NO_CMAKE_SYSTEM_PATH)
execute_process(
  COMMAND ${PYTHON} -c "import sys, importlib.util as u; print(sys.prefix, u.find_spec('torch').submodule_search_locations[0], sep=';', end='')"
  OUTPUT_VARIABLE places RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "${PYTHON} has no PyTorch. Activate the environment that has it, delete build/, and try again.")
endif()
list(POP_FRONT places PREFIX TORCH)

# clang++ rebuilds an edited file several times sooner than g++. Set CXX to choose another compiler.
if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++ g++ HINTS ${PREFIX}/bin)
endif()
project(recorder CXX)
set(CMAKE_CXX_STANDARD 20)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Debug)
endif()

# pip keeps libtorch's headers inside the package, and conda keeps them in the environment.
find_path(TORCH_HEADERS ATen/ATen.h HINTS ${TORCH}/include ${PREFIX}/include REQUIRED)
find_path(OPENCV_HEADERS opencv2/imgproc.hpp HINTS ${PREFIX}/include ENV CPATH PATH_SUFFIXES opencv4 REQUIRED)
foreach(name torch_cpu c10 opencv_imgproc opencv_core)
  find_library(${name}_LIBRARY ${name} HINTS ${TORCH}/lib ${PREFIX}/lib ENV LIBRARY_PATH REQUIRED)
  file(REAL_PATH ${${name}_LIBRARY} library)
  list(APPEND LIBRARIES ${library})
endforeach()

file(GLOB SOURCES CONFIGURE_DEPENDS src/*.cpp)
list(FILTER SOURCES EXCLUDE REGEX "-Copy[0-9]+[.]cpp$")  # what JupyterLab's Duplicate makes
add_executable(recorder ${SOURCES})
target_include_directories(recorder SYSTEM PRIVATE ${TORCH_HEADERS} ${TORCH_HEADERS}/torch/csrc/api/include ${OPENCV_HEADERS})
target_precompile_headers(recorder PRIVATE <torch/types.h> <opencv2/imgproc.hpp> <deque> <fstream> <iostream>)
target_compile_options(recorder PRIVATE -Wall -gdwarf-4)  # older valgrinds cannot read DWARF 5
target_compile_options(recorder PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fstandalone-debug>)  # so that gdb can look inside a cv::Mat
target_link_libraries(recorder PRIVATE ${LIBRARIES})
target_link_options(recorder PRIVATE -pthread -Wl,--allow-shlib-undefined)
