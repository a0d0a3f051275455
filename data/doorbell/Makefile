# `make NAME` builds NAME.cpp, and `make NAME-asan` builds it with AddressSanitizer.
# OpenCV is looked for beside the compiler: in /usr, or in a conda environment.
OPENCV := $(abspath $(dir $(shell command -v g++))../include/opencv4)
export CPLUS_INCLUDE_PATH := $(OPENCV)$(addprefix :,$(CPLUS_INCLUDE_PATH))
MAKEFLAGS += --no-builtin-rules
HEADERS := $(wildcard *.h)

all: doorbell

%: %.cpp $(HEADERS)
	g++ -g $< -o $@ -lopencv_core

%-asan: %.cpp $(HEADERS)
	g++ -g -fsanitize=address -fno-omit-frame-pointer $< asan_options.cc -o $@ -lopencv_core
