// A region of an NV12 frame as three planes of floats: red, green and blue.

constexpr float INPUT_GAIN = 1.75f;

__device__ bool is_masked(const int* masks, int count, int x, int y) {
  for (const int* box = masks; box != masks + 4 * count; box += 4) {
    if (x >= box[0] && y >= box[1] && x < box[2] && y < box[3]) return true;
  }
  return false;
}

extern "C" __global__ void nv12_to_planes(const unsigned char* luma, const unsigned char* chroma,
                                          int pitch, int left, int top, int width, int height,
                                          const float* curve, const int* masks, int mask_count,
                                          float* image) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= width * height) return;
  int x = left + i % width, y = top + i / width;

  const unsigned char* pair = chroma + y / 2 * pitch + (x & ~1);
  int l = 298 * (luma[y * pitch + x] - 16) + 128, u = pair[0] - 128, v = pair[1] - 128;
  int colour[3] = {l + 409 * v, l - 100 * u - 208 * v, l + 516 * u};

  bool hidden = is_masked(masks, mask_count, x, y);
  for (int plane = 0; plane < 3; plane++) {
    int level = hidden ? 0 : min(max(colour[plane] >> 8, 0), 255);
    image[plane * width * height + i] = INPUT_GAIN * (curve ? curve[level] : level / 255.0f);
  }
}
