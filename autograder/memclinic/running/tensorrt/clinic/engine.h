// Building and running a small engine, for programs whose subject is something else. Failures throw.
#pragma once
#include <clinic/layer.h>

#include <memory>
#include <vector>

namespace clinic {

using Plan = std::vector<char>;  // a saved engine

// Prints TensorRT's errors, and lives as long as the process.
nvinfer1::ILogger& logger();

// Register the plugin "Gain", which multiplies by its float field "gain".
void registerGain();

// An engine of one registered plugin, from "x" to "y", for any four sizes up to `largest`.
Plan buildPlan(const char* plugin, const Fields& fields, const nvinfer1::Dims& largest);

class Engine {
 public:
  explicit Engine(const Plan& plan);
  nvinfer1::IExecutionContext& context() { return *context_; }

 private:
  std::unique_ptr<nvinfer1::IRuntime> runtime_;
  std::unique_ptr<nvinfer1::ICudaEngine> engine_;
  std::unique_ptr<nvinfer1::IExecutionContext> context_;
};

// Floats in device memory.
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<float>& values);
  float* data() const { return data_.get(); }
  std::vector<float> toHost() const;

 private:
  size_t count_;
  std::unique_ptr<float, cudaError_t (*)(void*)> data_{nullptr, cudaFree};
};

// Give the context the shape of "x", and the addresses of "x" and "y".
void bind(nvinfer1::IExecutionContext& context, const nvinfer1::Dims& shape, float* x, float* y);

// Upload `x`, run the engine, wait for it, and download "y".
std::vector<float> infer(nvinfer1::IExecutionContext& context, const nvinfer1::Dims& shape, const std::vector<float>& x);

// A stream whose work does not start until `release`, as if earlier layers were still running.
// After two seconds it starts anyway, so that a call which waits for it does return.
class HeldStream {
 public:
  HeldStream();
  ~HeldStream();
  operator cudaStream_t() const;
  bool stillHeld() const;
  void release();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

void require(bool succeeded, const char* call);
void require(cudaError_t status, const char* call);

}  // namespace clinic
