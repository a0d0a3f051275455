// The IPluginV3 wrapper as a plugin library, around a layer that works on the host.
#include "plugin_v3.cpp"

namespace {

struct Scale : clinic::Layer {
  float factor;
  explicit Scale(const clinic::Fields& fields) {
    const clinic::Field* field = clinic::findField(fields, "factor");
    factor = field->bytes == sizeof factor ? *static_cast<const float*>(field->data) : 0;
  }
  Layer* clone() const override { return new Scale(*this); }
  clinic::Fields getFieldsToSerialize() override { return {{"factor", &factor, sizeof factor}}; }
  size_t getWorkspaceSize(const Dims& largest) const override { return clinic::volume(largest); }
  int enqueue(const PluginTensorDesc*, const PluginTensorDesc*, const void* const* inputs, void* const* outputs, void*,
              cudaStream_t) override {
    *static_cast<float*>(outputs[0]) = factor * *static_cast<const float*>(inputs[0]);
    return 0;
  }
};

// TensorRT-RTX takes plugins only from its ONNX parser, which passes on the attributes that are listed.
struct ForTheParser : clinic::Creator {
  PluginField factor{"factor", nullptr, PluginFieldType::kFLOAT32, 1};
  PluginFieldCollection names{1, &factor};
  ForTheParser() : Creator("Scale", clinic::makeLayer<Scale>) {}
  const PluginFieldCollection* getFieldNames() noexcept override { return &names; }
};

IPluginV3OneRuntime& runtimePart(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneRuntime*>(plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
}

}  // namespace

extern "C" void setLoggerFinder(ILoggerFinder*) {}

extern "C" IPluginCreatorInterface* const* getCreators(int32_t& count) {
  static ForTheParser creator;
  static IPluginCreatorInterface* creators[] = {&creator};
  count = 1;
  return creators;
}

// Through the real registry, and the calls of saving and loading. Returns what `enqueue` makes of 2.
extern "C" float afterLoading(float factor) {
  if (!clinic::registerPlugin<Scale>("Scale")) return -1;
  auto* creator = static_cast<IPluginCreatorV3One*>(getPluginRegistry()->getCreator("Scale", "1", ""));
  PluginField field("factor", &factor, PluginFieldType::kUNKNOWN, sizeof factor);
  PluginFieldCollection fields{1, &field};
  IPluginV3* saved = creator->createPlugin("node", &fields, TensorRTPhase::kBUILD)->clone();
  IPluginV3* loaded = creator->createPlugin("node", runtimePart(saved).getFieldsToSerialize(), TensorRTPhase::kRUNTIME);
  delete saved;
  IPluginV3OneRuntime& running = runtimePart(runtimePart(loaded).attachToContext(nullptr));
  delete loaded;
  float x = 2, y = 0;
  const void* inputs[] = {&x};
  void* outputs[] = {&y};
  return running.setTactic(0) || running.enqueue(nullptr, nullptr, inputs, outputs, nullptr, nullptr) ? -1 : y;
}
