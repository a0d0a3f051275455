// fails: allocates_nothing
#include <clinic/layer.h>

using nvinfer1::PluginTensorDesc;

// Each thread has one element. `area` is height times width, and `sums` has a float for each plane.
__global__ void addUp(const float* in, float* sums, int area, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&sums[i / area], in[i]);
}

__global__ void subtractMean(const float* in, const float* sums, float* out, int area, int count,
                             float gain) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = gain * (in[i] - sums[i / area] / area);
}

class Centre : public clinic::Layer {
 public:
  explicit Centre(const clinic::Fields& fields)
      : gain_(*static_cast<const float*>(clinic::findField(fields, "gain")->data)) {}

  Layer* clone() const override { return new Centre(*this); }

  clinic::Fields getFieldsToSerialize() override { return {{"gain", &gain_, sizeof gain_}}; }

  size_t getWorkspaceSize(const nvinfer1::Dims& largest) const override {
    return largest.d[0] * largest.d[1] * sizeof(float);
  }

  int enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc,
              const void* const* inputs, void* const* outputs, void* workspace,
              cudaStream_t stream) override {
    const nvinfer1::Dims& dims = inputDesc[0].dims;
    int planes = dims.d[0] * dims.d[1], area = dims.d[2] * dims.d[3];
    int count = planes * area, blocks = (count + 255) / 256;
    const float* in = static_cast<const float*>(inputs[0]);
    float* out = static_cast<float*>(outputs[0]);
    float* sums;
    cudaMalloc(&sums, planes * sizeof(float));
    cudaMemsetAsync(sums, 0, planes * sizeof(float), stream);
    addUp<<<blocks, 256, 0, stream>>>(in, sums, area, count);
    subtractMean<<<blocks, 256, 0, stream>>>(in, sums, out, area, count, gain_);
    cudaFree(sums);
    return cudaGetLastError();
  }

 private:
  float gain_;
};
