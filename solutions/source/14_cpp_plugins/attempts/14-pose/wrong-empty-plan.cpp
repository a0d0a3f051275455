// fails: reports_a_failed_build
#include <clinic/engine.h>

#include <stdexcept>
#include <string>

using namespace nvinfer1;

ITensor& findTensor(INetworkDefinition& network, const std::string& name) {
  for (int i = 0; i < network.getNbLayers(); i++) {
    ILayer* layer = network.getLayer(i);
    for (int n = 0; n < layer->getNbOutputs(); n++)
      if (name == layer->getOutput(n)->getName()) return *layer->getOutput(n);
  }
  throw std::runtime_error("the network has no tensor named " + name);
}

std::vector<char> buildEngine(IBuilder& builder, INetworkDefinition& network, const char* plugin,
                              const clinic::Fields& fields,
                              const std::vector<std::string>& outputs) {
  ILayer* last = clinic::addPlugin(network, findTensor(network, "heatmaps"), plugin, fields);
  if (!last) throw std::runtime_error(std::string("no plugin is registered as ") + plugin);
  last->getOutput(0)->setName("scores");

  for (const std::string& name : outputs) network.markOutput(findTensor(network, name));

  std::unique_ptr<IBuilderConfig> config(clinic::createConfig(builder));
  std::unique_ptr<IHostMemory> plan(builder.buildSerializedNetwork(network, *config));
  if (!plan) return {};
  const char* bytes = static_cast<const char*>(plan->data());
  return std::vector<char>(bytes, bytes + plan->size());
}
