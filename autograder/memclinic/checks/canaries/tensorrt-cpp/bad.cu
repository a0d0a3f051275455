// fails: use-after-free
// The field that the plugin offers for saving is freed before TensorRT reads it.
#include <clinic/engine.h>

struct Forgetful : clinic::Layer {
  explicit Forgetful(const clinic::Fields&) {}
  Layer* clone() const override { return new Forgetful(*this); }
  clinic::Fields getFieldsToSerialize() override {
    std::vector<float> slopes(3, 0.5f);
    return {{"slopes", slopes.data(), slopes.size() * sizeof(float)}};
  }
  int enqueue(const nvinfer1::PluginTensorDesc*, const nvinfer1::PluginTensorDesc*, const void* const*, void* const*,
              void*, cudaStream_t) override {
    return 0;
  }
};

int main() {
  clinic::registerPlugin<Forgetful>("Forgetful");
  clinic::buildPlan("Forgetful", {}, nvinfer1::Dims4(1, 1, 1, 2));
}
