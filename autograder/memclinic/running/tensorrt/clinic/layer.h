// The part of a plugin that is the same in every version of TensorRT.
// plugin_v3.cpp wraps a Layer as an IPluginV3. On TensorRT 8, plugin_v2.cpp takes its place.
#pragma once
#include <NvInfer.h>
#include <clinic/fields.h>
#include <cuda_runtime_api.h>

namespace clinic {

// One input and one output of the same shape, both linear float32.
// A subclass also has a constructor that takes `const Fields&`.
class Layer {
 public:
  virtual ~Layer() = default;
  virtual Layer* clone() const = 0;
  virtual Fields getFieldsToSerialize() { return {}; }
  virtual size_t getWorkspaceSize(const nvinfer1::Dims& /* largest */) const { return 0; }
  virtual int enqueue(const nvinfer1::PluginTensorDesc* inputDesc, const nvinfer1::PluginTensorDesc* outputDesc,
                      const void* const* inputs, void* const* outputs, void* workspace, cudaStream_t stream) = 0;
};

using MakeLayer = Layer* (*)(const Fields&);

template <class L>
Layer* makeLayer(const Fields& fields) {
  return new L(fields);
}

// Put a creator in this process's registry, with version "1" and an empty namespace.
bool registerPlugin(const char* name, MakeLayer make);

template <class L>
bool registerPlugin(const char* name) {
  return registerPlugin(name, makeLayer<L>);
}

// Have the registered creator make a plugin, and add it to the network. Null if there is no such creator.
nvinfer1::ILayer* addPlugin(nvinfer1::INetworkDefinition& network, nvinfer1::ITensor& input, const char* name,
                            const Fields& fields);

// These two also differ between versions.
nvinfer1::INetworkDefinition* createNetwork(nvinfer1::IBuilder& builder);
nvinfer1::IBuilderConfig* createConfig(nvinfer1::IBuilder& builder);

inline size_t volume(const nvinfer1::Dims& dims) {
  size_t count = 1;
  for (int axis = 0; axis < dims.nbDims; axis++) count *= dims.d[axis];
  return count;
}

}  // namespace clinic
