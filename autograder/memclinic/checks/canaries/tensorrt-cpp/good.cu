// An engine is built around a plugin, loaded and run, and does all that the checks count on.
#include <trials/trial.h>

#include <cstdio>

using clinic::require;

int main() {
  require(getInferLibVersion() / 100 == NV_TENSORRT_VERSION / 100, "matching the library's version to the headers'");
  float gain = 3;
  nvinfer1::Dims4 shape(1, 1, 1, 2);
  clinic::registerGain();
  clinic::Plan plan = clinic::buildPlan("Gain", {{"gain", &gain, sizeof gain}}, nvinfer1::Dims4(2, 3, 4, 5));
  trial::followDeaths(plan);
  {
    clinic::Engine engine(plan);
    trial::follow(engine.context());
    require(clinic::infer(engine.context(), shape, {1, -2}) == std::vector<float>{3, -6}, "getting the right values");

    clinic::DeviceArray x({4, 5}), y({0, 0});
    clinic::bind(engine.context(), shape, x.data(), y.data());
    clinic::HeldStream stream;
    require(engine.context().enqueueV3(stream) && stream.stillHeld(), "enqueueing without a wait");
  }
  require(trial::survivors() == 0, "seeing the engine and its context deleted");
  std::printf("%d.%d.%d\n", NV_TENSORRT_MAJOR, NV_TENSORRT_MINOR, NV_TENSORRT_PATCH);
}
