// A clinic::Layer as an IPluginV3, for TensorRT 10 and later.
#include <clinic/layer.h>

#include <memory>
#include <string>

using namespace nvinfer1;

namespace clinic {
namespace {

class Plugin : public IPluginV3, public IPluginV3OneCore, public IPluginV3OneBuild, public IPluginV3OneRuntime {
 public:
  Plugin(std::string name, Layer* layer) : name_(std::move(name)), layer_(layer) {}

  // Each base class lies at its own address in the object, so each needs its own cast.
  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
    if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
    return static_cast<IPluginV3OneCore*>(this);
  }
  IPluginV3* clone() noexcept override { return new Plugin(name_, layer_->clone()); }

  // Core
  const char* getPluginName() const noexcept override { return name_.c_str(); }
  const char* getPluginVersion() const noexcept override { return "1"; }
  const char* getPluginNamespace() const noexcept override { return ""; }

  // Build
  int32_t getNbOutputs() const noexcept override { return 1; }
  int32_t getOutputDataTypes(DataType* outputs, int32_t, const DataType* inputs, int32_t) const noexcept override {
    outputs[0] = inputs[0];
    return 0;
  }
  int32_t getOutputShapes(const DimsExprs* inputs, int32_t, const DimsExprs*, int32_t, DimsExprs* outputs, int32_t,
                          IExprBuilder&) noexcept override {
    outputs[0] = inputs[0];
    return 0;
  }
  bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* inOut, int32_t,
                                 int32_t) noexcept override {
    return inOut[position].desc.type == DataType::kFLOAT && inOut[position].desc.format == TensorFormat::kLINEAR;
  }
  int32_t configurePlugin(const DynamicPluginTensorDesc*, int32_t, const DynamicPluginTensorDesc*,
                          int32_t) noexcept override {
    return 0;
  }
  size_t getWorkspaceSize(const DynamicPluginTensorDesc* inputs, int32_t, const DynamicPluginTensorDesc*,
                          int32_t) const noexcept override {
    return layer_->getWorkspaceSize(inputs[0].max);
  }

  // Runtime
  const PluginFieldCollection* getFieldsToSerialize() noexcept override {
    saved_.clear();
    for (const Field& field : layer_->getFieldsToSerialize())
      saved_.emplace_back(field.name, field.data, PluginFieldType::kUNKNOWN, field.bytes);
    collection_ = {int32_t(saved_.size()), saved_.data()};
    return &collection_;
  }
  IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }
  int32_t onShapeChange(const PluginTensorDesc*, int32_t, const PluginTensorDesc*, int32_t) noexcept override {
    return 0;
  }
  int32_t enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc, const void* const* inputs,
                  void* const* outputs, void* workspace, cudaStream_t stream) noexcept override {
    return layer_->enqueue(inputDesc, outputDesc, inputs, outputs, workspace, stream);
  }

 private:
  std::string name_;
  std::unique_ptr<Layer> layer_;
  std::vector<PluginField> saved_;  // members, because TensorRT reads them after the call has returned
  PluginFieldCollection collection_{};
};

class Creator : public IPluginCreatorV3One {
 public:
  Creator(const char* name, MakeLayer make) : name_(name), make_(make) {}

  const char* getPluginName() const noexcept override { return name_.c_str(); }
  const char* getPluginVersion() const noexcept override { return "1"; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  const PluginFieldCollection* getFieldNames() noexcept override { return &no_names_; }  // list them for a parser

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* given, TensorRTPhase) noexcept override {
    Fields fields;
    for (int32_t i = 0; i < given->nbFields; i++) {
      // `length` counts elements. They are bytes in our own fields, and floats in an ONNX node's.
      const PluginField& field = given->fields[i];
      size_t itemsize = field.type == PluginFieldType::kFLOAT32 ? sizeof(float) : 1;
      fields.push_back({field.name, field.data, field.length * itemsize});
    }
    return new Plugin(name_, make_(fields));
  }

 private:
  std::string name_;
  MakeLayer make_;
  PluginFieldCollection no_names_{};
};

}  // namespace

// The registry only borrows a creator, and the plugin that is added to a network must last for the build.
// So both are kept until the process ends.
bool registerPlugin(const char* name, MakeLayer make) {
  return getPluginRegistry()->registerCreator(*new Creator(name, make), "");
}

ILayer* addPlugin(INetworkDefinition& network, ITensor& input, const char* name, const Fields& fields) {
  auto* creator = static_cast<IPluginCreatorV3One*>(getPluginRegistry()->getCreator(name, "1", ""));
  if (!creator) return nullptr;
  std::vector<PluginField> given;
  for (const Field& field : fields) given.emplace_back(field.name, field.data, PluginFieldType::kUNKNOWN, field.bytes);
  PluginFieldCollection collection{int32_t(given.size()), given.data()};
  IPluginV3* plugin = creator->createPlugin(name, &collection, TensorRTPhase::kBUILD);
  ITensor* inputs[] = {&input};
  return network.addPluginV3(inputs, 1, nullptr, 0, *plugin);
}

INetworkDefinition* createNetwork(IBuilder& builder) {
  return builder.createNetworkV2(1U << int(NetworkDefinitionCreationFlag::kSTRONGLY_TYPED));
}

IBuilderConfig* createConfig(IBuilder& builder) { return builder.createBuilderConfig(); }

}  // namespace clinic
