// Apart from trial.h, whose standard headers would add much to nvcc's time for each answer.
#pragma once
#include <clinic/layer.h>

namespace trial {

// The whole trial of a clinic::Layer that has one float field. This is all of main().
int runLayer(clinic::MakeLayer make, const char* field);

}  // namespace trial
