// Follows the program's own cudaMalloc and cudaFree calls (the linker's --wrap sends them here),
// and reports a CUDA error that the program never asked about.
#include <dlfcn.h>

#include <cstdlib>

#include "borrowing.h"
#include "events.h"

extern "C" {
int __real_cudaMalloc(void**, size_t);
int __real_cudaFree(void*);
int cudaDeviceSynchronize();
const char* cudaGetErrorString(int);

int __wrap_cudaMalloc(void** out, size_t size) {
  int status = __real_cudaMalloc(out, size);
  if (status == 0 && size) guard_adopt(GUARD_DEVICE, *out, size);
  return status;
}

int __wrap_cudaFree(void* address) {
  guard_block* block = address ? guard_find(address) : nullptr;
  if (block && block->kind != GUARD_DEVICE) block = nullptr;
  int status = __real_cudaFree(address);
  if (block && block->freed && status != 0) guard_stop("double-free", address);
  if (block && status == 0) {
    block->freed = 1;
    guard_mark(&block->released, 0);
    if (clinic::detail::condemn) clinic::detail::condemn(block);
  }
  return status;
}

int __real_main(int, char**, char**);
int __wrap_main(int count, char** arguments, char** environment) {
  int result = __real_main(count, arguments, environment);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto current = driver ? reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent")) : nullptr;
  if (void* context = nullptr; current && current(&context) == 0 && context)
    if (int status = cudaDeviceSynchronize())
      clinic::detail::send("late-cuda-error", ",\"message\":" + clinic::detail::json_string(cudaGetErrorString(status)));
  return result;
}
}
