#include "calls.h"

#include <dlfcn.h>

#include <set>

#include "guard.h"

trial::Calls trial::calls;

namespace {

using trial::calls;

// Report the first time that something happens: what it was, and at which of the answer's lines.
void note(const std::string& event, const std::string& what) {
  static std::set<std::string> noted;
  if (!noted.insert(event).second) return;
  trial::text(event, what);
  trial::lines(event + " lines");
}

void allocating(const char* call) {
  if (calls.byTheAnswer) note("allocation", call);
}

template <class Call>
cudaError_t mayWait(const char* name, Call call) {
  bool wasHeld = calls.inEnqueue && calls.held && calls.held->stillHeld();
  cudaError_t status = call();
  if (wasHeld && !calls.held->stillHeld()) note("wait", name);
  return status;
}

bool onHost(const void* address) {
  cudaPointerAttributes attributes{};
  if (!guard_readable(address) || cudaPointerGetAttributes(&attributes, address) != cudaSuccess) return false;
  return attributes.type == cudaMemoryTypeUnregistered || attributes.type == cudaMemoryTypeHost;
}

// Counting from 1, or 0 for none. Some GPUs can read host memory, so a crash cannot be relied on.
// A driver before CUDA 12.4 cannot list a kernel's parameters, and then the GPU has to find out.
size_t hostArgument(const char* query, const void* kernel, void** arguments) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto describe = reinterpret_cast<int (*)(const void*, size_t, size_t*, size_t*)>(dlsym(driver, query));
  size_t offset, size;
  for (size_t i = 0; describe && describe(kernel, i, &offset, &size) == 0; i++)
    if (size == sizeof(void*) && onHost(*static_cast<void**>(arguments[i]))) return i + 1;
  return 0;
}

template <class Launch>
cudaError_t launching(size_t onHost, dim3 block, cudaStream_t stream, Launch launch) {
  calls.launches++;
  if (calls.spoilLaunches) return launch(dim3(1 << 20));
  if (onHost) {  // the kernel is left out, so that the CUDA context survives for the other trials
    note("host pointer", std::to_string(onHost));
    return cudaSuccess;
  }
  if (stream != calls.given) note("other stream", "");
  cudaError_t status = launch(block);
  if (status != cudaSuccess) note("refused launch", cudaGetErrorString(status));
  else if (calls.afterLaunch) calls.afterLaunch();
  return status;
}

}  // namespace

extern "C" {
// native/device.cpp's wrappers, under the names that build/tensorrt.py gives them.
cudaError_t followed_cudaMalloc(void**, size_t);
cudaError_t followed_cudaFree(void*);
decltype(cudaMallocAsync) __real_cudaMallocAsync;
decltype(cudaMallocManaged) __real_cudaMallocManaged;
decltype(cudaMemcpy) __real_cudaMemcpy;
decltype(cudaMemcpyAsync) __real_cudaMemcpyAsync;
decltype(cudaStreamSynchronize) __real_cudaStreamSynchronize;
decltype(cudaDeviceSynchronize) __real_cudaDeviceSynchronize;
decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
__attribute__((weak)) decltype(cudaLaunchKernel) __real___cudaLaunchKernel;  // what <<< >>> calls in CUDA 13

cudaError_t __wrap_cudaMalloc(void** out, size_t size) {
  allocating("cudaMalloc");
  return mayWait("cudaMalloc", [&] { return followed_cudaMalloc(out, size); });
}

cudaError_t __wrap_cudaMallocAsync(void** out, size_t size, cudaStream_t stream) {
  allocating("cudaMallocAsync");
  return __real_cudaMallocAsync(out, size, stream);
}

cudaError_t __wrap_cudaMallocManaged(void** out, size_t size, unsigned flags) {
  allocating("cudaMallocManaged");
  return __real_cudaMallocManaged(out, size, flags);
}

cudaError_t __wrap_cudaFree(void* address) {
  return mayWait("cudaFree", [&] { return followed_cudaFree(address); });
}

cudaError_t __wrap_cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return mayWait("cudaMemcpy", [&] { return __real_cudaMemcpy(to, from, size, kind); });
}

cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  return mayWait("cudaMemcpyAsync", [&] { return __real_cudaMemcpyAsync(to, from, size, kind, stream); });
}

cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t stream) {
  return mayWait("cudaStreamSynchronize", [&] { return __real_cudaStreamSynchronize(stream); });
}

cudaError_t __wrap_cudaDeviceSynchronize() { return mayWait("cudaDeviceSynchronize", __real_cudaDeviceSynchronize); }

cudaError_t __wrap_cudaLaunchKernel(const void* symbol, dim3 grid, dim3 block, void** arguments, size_t shared,
                                    cudaStream_t stream) {
  auto launch = [&](dim3 threads) { return __real_cudaLaunchKernel(symbol, grid, threads, arguments, shared, stream); };
  cudaFunction_t kernel;
  if (!calls.inEnqueue || cudaGetFuncBySymbol(&kernel, symbol) != cudaSuccess) return launch(block);
  return launching(hostArgument("cuFuncGetParamInfo", kernel, arguments), block, stream, launch);
}

cudaError_t __wrap___cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                                      cudaStream_t stream) {
  auto launch = [&](dim3 threads) { return __real___cudaLaunchKernel(kernel, grid, threads, arguments, shared, stream); };
  if (!calls.inEnqueue) return launch(block);
  return launching(hostArgument("cuKernelGetParamInfo", kernel, arguments), block, stream, launch);
}
}
