// fails: frees_the_old_engine
#include <clinic/engine.h>

#include <stdexcept>

using namespace nvinfer1;

struct Loaded {
  std::unique_ptr<IRuntime> runtime;
  std::unique_ptr<ICudaEngine> engine;
  std::unique_ptr<IExecutionContext> context;
};

Loaded load(const std::vector<char>& plan) {
  Loaded loaded;
  loaded.runtime.reset(createInferRuntime(clinic::logger()));
  if (!loaded.runtime) throw std::runtime_error("TensorRT did not start");
  loaded.engine.reset(loaded.runtime->deserializeCudaEngine(plan.data(), plan.size()));
  if (!loaded.engine) throw std::runtime_error("the plan could not be loaded");
  loaded.context.reset(loaded.engine->createExecutionContext());
  if (!loaded.context) throw std::runtime_error("no context could be made");
  return loaded;
}

class Model {
 public:
  explicit Model(const std::vector<char>& plan) : loaded_(load(plan)) {}

  void reload(const std::vector<char>& plan) {
    Loaded& other = *new Loaded(load(plan));
    std::swap(loaded_, other);
  }

  IExecutionContext& context() { return *loaded_.context; }

 private:
  Loaded loaded_;
};
