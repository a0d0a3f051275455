// Precompiled for programs that use only tensors. The rest of <torch/torch.h> would add seconds
// to every build even when precompiled, so light/ holds empty headers that stand in its way.
#include <ATen/Parallel.h>
#include <torch/cuda.h>
#include <torch/types.h>
#include <torch/version.h>

#include <deque>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <thread>

#ifdef CLINIC_OPENCV
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
// g++ would instantiate these headers' templates again in every build.
#if defined(__clang__) && __has_include(<opencv2/stitching.hpp>)
#include <opencv2/opencv.hpp>
#endif
#endif
