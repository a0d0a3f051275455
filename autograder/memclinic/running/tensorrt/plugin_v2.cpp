// A clinic::Layer as an IPluginV2DynamicExt. This file is all that exists only for TensorRT 8.
#include <clinic/layer.h>

#include <memory>
#include <string>

using namespace nvinfer1;

namespace clinic {
namespace {

// IPluginV2 saves one run of bytes, in a layout of the plugin's own. Here each field is a header, then
// its data in whole headers' lengths, which keeps the data aligned.
struct Header {
  char name[56];
  size_t bytes;
  size_t length() const { return 1 + (bytes + sizeof(Header) - 1) / sizeof(Header); }
};

std::vector<Header> pack(const Fields& fields) {
  std::vector<Header> packed;
  for (const Field& field : fields) {
    Header header{{}, field.bytes};
    std::strncpy(header.name, field.name, sizeof header.name - 1);
    size_t start = packed.size();
    packed.resize(start + header.length());
    packed[start] = header;
    std::memcpy(packed.data() + start + 1, field.data, field.bytes);
  }
  return packed;
}

Fields unpack(const std::vector<Header>& packed) {
  Fields fields;
  for (size_t at = 0; at < packed.size(); at += packed[at].length())
    fields.push_back({packed[at].name, packed.data() + at + 1, packed[at].bytes});
  return fields;
}

class Plugin : public IPluginV2DynamicExt {
 public:
  Plugin(std::string name, Layer* layer) : name_(std::move(name)), layer_(layer) {}

  IPluginV2DynamicExt* clone() const noexcept override { return new Plugin(name_, layer_->clone()); }
  void destroy() noexcept override { delete this; }
  int32_t initialize() noexcept override { return 0; }
  void terminate() noexcept override {}

  const char* getPluginType() const noexcept override { return name_.c_str(); }
  const char* getPluginVersion() const noexcept override { return "1"; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  void setPluginNamespace(const char*) noexcept override {}

  int32_t getNbOutputs() const noexcept override { return 1; }
  DataType getOutputDataType(int32_t, const DataType* inputs, int32_t) const noexcept override { return inputs[0]; }
  DimsExprs getOutputDimensions(int32_t, const DimsExprs* inputs, int32_t, IExprBuilder&) noexcept override {
    return inputs[0];
  }
  bool supportsFormatCombination(int32_t position, const PluginTensorDesc* inOut, int32_t, int32_t) noexcept override {
    return inOut[position].type == DataType::kFLOAT && inOut[position].format == TensorFormat::kLINEAR;
  }
  void configurePlugin(const DynamicPluginTensorDesc*, int32_t, const DynamicPluginTensorDesc*,
                       int32_t) noexcept override {}
  size_t getWorkspaceSize(const PluginTensorDesc* inputs, int32_t, const PluginTensorDesc*,
                          int32_t) const noexcept override {
    return layer_->getWorkspaceSize(inputs[0].dims);
  }

  size_t getSerializationSize() const noexcept override {
    return pack(layer_->getFieldsToSerialize()).size() * sizeof(Header);
  }
  void serialize(void* buffer) const noexcept override {
    std::vector<Header> packed = pack(layer_->getFieldsToSerialize());
    std::memcpy(buffer, packed.data(), packed.size() * sizeof(Header));
  }
  int32_t enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc, const void* const* inputs,
                  void* const* outputs, void* workspace, cudaStream_t stream) noexcept override {
    return layer_->enqueue(inputDesc, outputDesc, inputs, outputs, workspace, stream);
  }

 private:
  std::string name_;
  std::unique_ptr<Layer> layer_;
};

class Creator : public IPluginCreator {
 public:
  Creator(const char* name, MakeLayer make) : name_(name), make_(make) {}

  const char* getPluginName() const noexcept override { return name_.c_str(); }
  const char* getPluginVersion() const noexcept override { return "1"; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  void setPluginNamespace(const char*) noexcept override {}
  const PluginFieldCollection* getFieldNames() noexcept override { return &no_names_; }

  IPluginV2* createPlugin(const char*, const PluginFieldCollection* given) noexcept override {
    Fields fields;
    for (int32_t i = 0; i < given->nbFields; i++)
      fields.push_back({given->fields[i].name, given->fields[i].data, size_t(given->fields[i].length)});
    return new Plugin(name_, make_(fields));
  }
  IPluginV2* deserializePlugin(const char*, const void* data, size_t bytes) noexcept override {
    std::vector<Header> packed(bytes / sizeof(Header));
    std::memcpy(packed.data(), data, bytes);
    return new Plugin(name_, make_(unpack(packed)));
  }

 private:
  std::string name_;
  MakeLayer make_;
  PluginFieldCollection no_names_{};
};

}  // namespace

bool registerPlugin(const char* name, MakeLayer make) {
  return getPluginRegistry()->registerCreator(*new Creator(name, make), "");
}

ILayer* addPlugin(INetworkDefinition& network, ITensor& input, const char* name, const Fields& fields) {
  IPluginCreator* creator = getPluginRegistry()->getPluginCreator(name, "1", "");
  if (!creator) return nullptr;
  std::vector<PluginField> given;
  for (const Field& field : fields) given.emplace_back(field.name, field.data, PluginFieldType::kUNKNOWN, field.bytes);
  PluginFieldCollection collection{int32_t(given.size()), given.data()};
  ITensor* inputs[] = {&input};
  return network.addPluginV2(inputs, 1, *creator->createPlugin(name, &collection));
}

INetworkDefinition* createNetwork(IBuilder& builder) {
  return builder.createNetworkV2(1U << int(NetworkDefinitionCreationFlag::kEXPLICIT_BATCH));
}

// TensorRT 8 would otherwise start cuDNN and cuBLAS for every plugin, which takes seconds.
IBuilderConfig* createConfig(IBuilder& builder) {
  IBuilderConfig* config = builder.createBuilderConfig();
  if (config) config->setTacticSources(0);
  return config;
}

}  // namespace clinic
