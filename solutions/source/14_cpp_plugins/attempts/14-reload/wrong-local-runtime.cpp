// fails: destroys_in_order
#include <clinic/engine.h>

#include <stdexcept>

using namespace nvinfer1;

struct Loaded {
  std::unique_ptr<ICudaEngine> engine;
  std::unique_ptr<IExecutionContext> context;
};

Loaded load(const std::vector<char>& plan) {
  Loaded loaded;
  std::unique_ptr<IRuntime> runtime(createInferRuntime(clinic::logger()));
  if (!runtime) throw std::runtime_error("TensorRT did not start");
  loaded.engine.reset(runtime->deserializeCudaEngine(plan.data(), plan.size()));
  if (!loaded.engine) throw std::runtime_error("the plan could not be loaded");
  loaded.context.reset(loaded.engine->createExecutionContext());
  if (!loaded.context) throw std::runtime_error("no context could be made");
  return loaded;
}

class Model {
 public:
  explicit Model(const std::vector<char>& plan) : loaded_(load(plan)) {}

  void reload(const std::vector<char>& plan) {
    Loaded other = load(plan);  // if this throws, nothing has changed
    std::swap(loaded_, other);
  }  // `other` now holds the old three, and destroys them from the last member to the first

  IExecutionContext& context() { return *loaded_.context; }

 private:
  Loaded loaded_;
};
