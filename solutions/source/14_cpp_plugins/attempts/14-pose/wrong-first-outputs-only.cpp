// fails: builds_what_was_asked
#include <clinic/engine.h>

#include <stdexcept>
#include <string>

using namespace nvinfer1;

template <class T>
T& need(T* pointer, const std::string& what) {
  if (!pointer) throw std::runtime_error("missing: " + what);
  return *pointer;
}

ITensor* findTensor(INetworkDefinition& network, const std::string& name) {
  for (int i = 0; i < network.getNbLayers(); i++) {
    ILayer* layer = network.getLayer(i);
    if (name == layer->getOutput(0)->getName()) return layer->getOutput(0);
  }
  return nullptr;
}

std::vector<char> buildEngine(IBuilder& builder, INetworkDefinition& network, const char* plugin,
                              const clinic::Fields& fields,
                              const std::vector<std::string>& outputs) {
  ILayer* last = clinic::addPlugin(network, *findTensor(network, "heatmaps"), plugin, fields);
  need(last, plugin).getOutput(0)->setName("scores");

  for (const std::string& name : outputs) network.markOutput(need(findTensor(network, name), name));

  std::unique_ptr<IBuilderConfig> config(clinic::createConfig(builder));
  std::unique_ptr<IHostMemory> plan(builder.buildSerializedNetwork(network, *config));
  const char* bytes = static_cast<const char*>(need(plan.get(), "the plan").data());
  return std::vector<char>(bytes, bytes + plan->size());
}
