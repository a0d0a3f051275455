extern "C" __global__ void change(const float* a, const float* b, float* out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= count) out[i] = fabsf(a[i] - b[i]);
}
