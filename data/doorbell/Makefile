# OpenCV is looked for beside the compiler: in /usr, or in a conda environment.
PREFIX := $(abspath $(dir $(shell command -v g++))..)
CXXFLAGS = -g -O0 -isystem $(PREFIX)/include/opencv4
SOURCES = main.cpp camera.h detector.h

doorbell: $(SOURCES)
	g++ $(CXXFLAGS) main.cpp -o $@ -lopencv_core

doorbell-asan: $(SOURCES)
	g++ $(CXXFLAGS) -fsanitize=address -fno-omit-frame-pointer main.cpp -o $@ -lopencv_core
