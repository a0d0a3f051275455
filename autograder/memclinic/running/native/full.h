// Precompiled on first need, for programs that use torch::nn, torch::jit and the like.
#include <torch/script.h>
#include <torch/torch.h>

#include "light.h"
