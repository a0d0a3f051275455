#include <clinic/engine.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <string>

using namespace nvinfer1;

namespace clinic {

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::runtime_error(std::string(call) + " failed");
}

void require(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(call) + " failed: " + cudaGetErrorString(status));
}

ILogger& logger() {
  struct Printer : ILogger {
    void log(Severity severity, const char* message) noexcept override {
      if (severity <= Severity::kERROR) std::printf("[TRT] [E] %s\n", message);
    }
  };
  static Printer* printer = new Printer;  // never deleted, so that it outlives static objects too
  return *printer;
}

Plan buildPlan(const char* plugin, const Fields& fields, const Dims& largest) {
  std::unique_ptr<IBuilder> builder(createInferBuilder(logger()));
  require(builder != nullptr, "createInferBuilder");
  std::unique_ptr<INetworkDefinition> network(createNetwork(*builder));
  std::unique_ptr<IBuilderConfig> config(createConfig(*builder));
  require(network && config, "making the network");

  ITensor* x = network->addInput("x", DataType::kFLOAT, Dims4(-1, -1, -1, -1));
  require(x != nullptr, "addInput");
  ILayer* layer = addPlugin(*network, *x, plugin, fields);
  require(layer != nullptr, "addPlugin");
  layer->getOutput(0)->setName("y");
  network->markOutput(*layer->getOutput(0));

  IOptimizationProfile* profile = builder->createOptimizationProfile();  // the builder owns it
  profile->setDimensions("x", OptProfileSelector::kMIN, Dims4(1, 1, 1, 1));
  profile->setDimensions("x", OptProfileSelector::kOPT, largest);
  profile->setDimensions("x", OptProfileSelector::kMAX, largest);
  config->addOptimizationProfile(profile);

  std::unique_ptr<IHostMemory> plan(builder->buildSerializedNetwork(*network, *config));
  require(plan != nullptr, "buildSerializedNetwork");
  const char* bytes = static_cast<const char*>(plan->data());
  return Plan(bytes, bytes + plan->size());
}

Engine::Engine(const Plan& plan) : runtime_(createInferRuntime(logger())) {
  require(runtime_ != nullptr, "createInferRuntime");
  engine_.reset(runtime_->deserializeCudaEngine(plan.data(), plan.size()));
  require(engine_ != nullptr, "deserializeCudaEngine");
  context_.reset(engine_->createExecutionContext());
  require(context_ != nullptr, "createExecutionContext");
}

DeviceArray::DeviceArray(const std::vector<float>& values) : count_(values.size()) {
  void* address = nullptr;
  require(cudaMalloc(&address, count_ * sizeof(float)), "cudaMalloc");
  data_.reset(static_cast<float*>(address));
  require(cudaMemcpy(address, values.data(), count_ * sizeof(float), cudaMemcpyHostToDevice), "cudaMemcpy");
  require(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");  // that copy may still be on its way
}

std::vector<float> DeviceArray::toHost() const {
  std::vector<float> values(count_);
  require(cudaMemcpy(values.data(), data(), count_ * sizeof(float), cudaMemcpyDeviceToHost), "cudaMemcpy");
  return values;
}

void bind(IExecutionContext& context, const Dims& shape, float* x, float* y) {
  require(context.setInputShape("x", shape), "setInputShape");
  require(context.setTensorAddress("x", x) && context.setTensorAddress("y", y), "setTensorAddress");
}

std::vector<float> infer(IExecutionContext& context, const Dims& shape, const std::vector<float>& x) {
  DeviceArray input(x), output(std::vector<float>(x.size(), 0));
  bind(context, shape, input.data(), output.data());
  require(context.enqueueV3(cudaStreamPerThread), "enqueueV3");
  require(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
  return output.toHost();
}

struct HeldStream::State {
  cudaStream_t stream = nullptr;
  std::mutex mutex;
  std::condition_variable changed;
  bool held = true;
};

HeldStream::HeldStream() : state_(new State) {
  auto hold = [](void* argument) {
    State& state = *static_cast<State*>(argument);
    std::unique_lock lock(state.mutex);
    state.changed.wait_for(lock, std::chrono::seconds(2), [&] { return !state.held; });
    state.held = false;
  };
  require(cudaStreamCreateWithFlags(&state_->stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  require(cudaLaunchHostFunc(state_->stream, hold, state_.get()), "cudaLaunchHostFunc");
}

HeldStream::~HeldStream() {
  release();
  cudaStreamSynchronize(state_->stream);
  cudaStreamDestroy(state_->stream);
}

HeldStream::operator cudaStream_t() const { return state_->stream; }

bool HeldStream::stillHeld() const {
  std::lock_guard lock(state_->mutex);
  return state_->held;
}

void HeldStream::release() {
  std::lock_guard lock(state_->mutex);
  state_->held = false;
  state_->changed.notify_all();
}

}  // namespace clinic
