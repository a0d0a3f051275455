// What is done with the CUDA calls that an answer makes. The linker's --wrap sends them to calls.cpp.
#pragma once
#include "trial.h"

namespace trial {

struct Calls {
  bool byTheAnswer = false;       // otherwise they pass untouched
  bool inEnqueue = false;
  cudaStream_t given = nullptr;   // to enqueue
  clinic::HeldStream* held = nullptr;
  bool spoilLaunches = false;     // give each launch too many threads, so that CUDA refuses it
  void (*afterLaunch)() = nullptr;
  int launches = 0;
};

extern Calls calls;

}  // namespace trial
