// fails: matches_pytorch
#include <clinic/layer.h>

using nvinfer1::PluginTensorDesc;

__global__ void leakyRelu(const float* in, float* out, size_t count, float slope) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] > 0 ? in[i] : slope * in[i];
}

class LeakyRelu : public clinic::Layer {
 public:
  explicit LeakyRelu(const clinic::Fields& fields) {
    if (auto* field = clinic::findField(fields, "slope")) slope_ = *static_cast<const float*>(field->data);
  }

  Layer* clone() const override { return new LeakyRelu(*this); }

  int enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc,
              const void* const* inputs, void* const* outputs, void* workspace,
              cudaStream_t stream) override {
    size_t count = clinic::volume(inputDesc[0].dims);
    const float* in = static_cast<const float*>(inputs[0]);
    float* out = static_cast<float*>(outputs[0]);
    leakyRelu<<<(count + 255) / 256, 256, 0, stream>>>(in, out, count, slope_);
    return cudaGetLastError();
  }

 private:
  float slope_ = 0.1f;
};
