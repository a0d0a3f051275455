// A ready-made plugin, for networks in which the plugin is not the subject.
#include <clinic/engine.h>

namespace {

__global__ void multiply(const float* in, float* out, size_t count, float gain) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = gain * in[i];
}

class Gain : public clinic::Layer {
 public:
  explicit Gain(const clinic::Fields& fields) {
    const clinic::Field* field = clinic::findField(fields, "gain");
    clinic::require(field && field->bytes == sizeof gain_, "finding the float field \"gain\"");
    std::memcpy(&gain_, field->data, sizeof gain_);
  }
  Layer* clone() const override { return new Gain(*this); }
  clinic::Fields getFieldsToSerialize() override { return {{"gain", &gain_, sizeof gain_}}; }

  int enqueue(const nvinfer1::PluginTensorDesc* inputDesc, const nvinfer1::PluginTensorDesc*, const void* const* inputs,
              void* const* outputs, void*, cudaStream_t stream) override {
    size_t count = clinic::volume(inputDesc[0].dims);
    multiply<<<(count + 255) / 256, 256, 0, stream>>>(static_cast<const float*>(inputs[0]),
                                                      static_cast<float*>(outputs[0]), count, gain_);
    return cudaGetLastError();
  }

 private:
  float gain_;
};

}  // namespace

void clinic::registerGain() { require(registerPlugin<Gain>("Gain"), "registerPlugin"); }
