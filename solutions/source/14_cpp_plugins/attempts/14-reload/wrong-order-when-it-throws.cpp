// fails: destroys_in_order
#include <clinic/engine.h>

#include <stdexcept>

using namespace nvinfer1;

class Model {
 public:
  explicit Model(const std::vector<char>& plan) { reload(plan); }

  void reload(const std::vector<char>& plan) {
    std::unique_ptr<ICudaEngine> engine;
    std::unique_ptr<IRuntime> runtime(createInferRuntime(clinic::logger()));
    engine.reset(runtime->deserializeCudaEngine(plan.data(), plan.size()));
    if (!engine) throw std::runtime_error("the plan could not be loaded");
    std::unique_ptr<IExecutionContext> context(engine->createExecutionContext());
    if (!context) throw std::runtime_error("no context could be made");
    context_ = std::move(context);
    engine_ = std::move(engine);
    runtime_ = std::move(runtime);
  }

  IExecutionContext& context() { return *context_; }

 private:
  std::unique_ptr<IRuntime> runtime_;
  std::unique_ptr<ICudaEngine> engine_;
  std::unique_ptr<IExecutionContext> context_;
};
