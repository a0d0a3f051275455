// fails: never_waits
#include <clinic/layer.h>

using nvinfer1::PluginTensorDesc;

__global__ void leakyRelu(const float* in, float* out, const size_t* count, float slope) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < *count) out[i] = in[i] > 0 ? in[i] : slope * in[i];
}

class LeakyRelu : public clinic::Layer {
 public:
  explicit LeakyRelu(const clinic::Fields& fields)
      : slope_(*static_cast<const float*>(clinic::findField(fields, "slope")->data)) {}

  Layer* clone() const override { return new LeakyRelu(*this); }

  clinic::Fields getFieldsToSerialize() override { return {{"slope", &slope_, sizeof slope_}}; }

  int enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc,
              const void* const* inputs, void* const* outputs, void* workspace,
              cudaStream_t stream) override {
    size_t count = clinic::volume(inputDesc[0].dims);
    const float* in = static_cast<const float*>(inputs[0]);
    float* out = static_cast<float*>(outputs[0]);
    size_t* onDevice;
    cudaMalloc(&onDevice, sizeof count);
    cudaMemcpyAsync(onDevice, &count, sizeof count, cudaMemcpyHostToDevice, stream);
    leakyRelu<<<(count + 255) / 256, 256, 0, stream>>>(in, out, onDevice, slope_);
    cudaFree(onDevice);
    return cudaGetLastError();
  }

 private:
  float slope_;
};
