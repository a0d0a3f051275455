// A 1x1 convolution. Each class has four weights: red, green, blue and a bias.

extern "C" __global__ void mix(const float* image, const float* weights, float* out, int classes,
                               int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pixels) return;
  float red = image[i], green = image[pixels + i], blue = image[2 * pixels + i];
  for (int c = 0; c < classes; c++) {
    const float* w = weights + 4 * c;
    out[c * pixels + i] = w[0] * red + w[1] * green + w[2] * blue + w[3];
  }
}
