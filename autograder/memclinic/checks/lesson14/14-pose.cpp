#include <trials/trial.h>

#include <stdexcept>

namespace driver {

// Gives a new network to the answer, and reports what it throws. An empty plan if it did.
clinic::Plan attempt(nvinfer1::IBuilder& builder, const std::string& name, const char* plugin,
                     const std::vector<std::string>& outputs, bool dynamic = false) {
  trial::Array image = trial::input("image"), gains = trial::input("gains");
  if (dynamic) image.shape.d[0] = -1;
  std::unique_ptr<nvinfer1::INetworkDefinition> network(clinic::createNetwork(builder));
  auto add = [&](nvinfer1::ITensor* input, int index, const char* layerName, const char* tensorName) {
    nvinfer1::ILayer* layer = clinic::addPlugin(*network, *input, "Gain", {{"gain", &gains.values[index], sizeof(float)}});
    layer->setName(layerName);
    layer->getOutput(0)->setName(tensorName);
    return layer->getOutput(0);
  };
  nvinfer1::ITensor* features = add(network->addInput("image", nvinfer1::DataType::kFLOAT, image.shape), 0, "backbone", "features");
  add(features, 1, "heatmaps", "heatmaps");
  add(features, 2, "limb_head", "limbs");
  nvinfer1::ILayer* peaks = network->addTopK(*features, nvinfer1::TopKOperation::kMAX, 1, 1 << 3);
  peaks->getOutput(0)->setName("heights");
  peaks->getOutput(1)->setName("columns");
  try {
    return buildEngine(builder, *network, plugin, {{"gain", &gains.values[3], sizeof(float)}}, outputs);
  } catch (const std::runtime_error& error) {
    trial::text(name, error.what());
    return {};
  }
}

trial::Plans build() {
  clinic::registerGain();
  std::unique_ptr<nvinfer1::IBuilder> builder(nvinfer1::createInferBuilder(clinic::logger()));
  clinic::require(builder != nullptr, "createInferBuilder");
  trial::step("asking for the outputs \"scores\", \"limbs\" and \"columns\"");
  clinic::Plan plan = attempt(*builder, "good", "Gain", {"scores", "limbs", "columns"});
  trial::step("asking for the outputs \"limbs\" and \"prob\"");
  attempt(*builder, "prob", "Gain", {"limbs", "prob"});
  trial::step("asking for the outputs \"backbone\" and \"scores\"");
  attempt(*builder, "backbone", "Gain", {"backbone", "scores"});
  trial::step("asking for the plugin \"Softmax2d\", which is not registered");
  attempt(*builder, "Softmax2d", "Softmax2d", {"scores"});
  trial::step("giving a network that TensorRT cannot build");
  attempt(*builder, "unbuildable", "Gain", {"scores"}, true);
  return {plan};
}

void use(const trial::Plans& plans) {
  trial::number("bytes", plans[0].size());
  if (plans[0].empty()) return;
  trial::step("loading your engine in a new process, and running it");
  clinic::registerGain();
  clinic::Engine loaded(plans[0]);
  const nvinfer1::ICudaEngine& engine = loaded.context().getEngine();
  trial::Array image = trial::input("image");
  std::vector<clinic::DeviceArray> buffers;
  for (int i = 0; i < engine.getNbIOTensors(); i++)
    loaded.context().setTensorAddress(engine.getIOTensorName(i), buffers.emplace_back(image.values).data());
  clinic::require(loaded.context().enqueueV3(cudaStreamPerThread), "enqueueV3");
  clinic::require(cudaDeviceSynchronize(), "waiting for the engine");
  for (int i = 0; i < engine.getNbIOTensors(); i++) trial::record(engine.getIOTensorName(i), {image.shape, buffers[i].toHost()});
}

}  // namespace driver

int main() { return trial::run(driver::build, driver::use); }
