// Leaky ReLU at the speed of memory: each thread takes 16 bytes.

constexpr float CEILING = 2.5f;  // as in training
constexpr int WIDTH = 4;
struct alignas(16) Pack { float values[WIDTH]; };

extern "C" __global__ void leaky_packed(const float* in, float* out, int count, float slope) {
  auto apply = [slope](float x) { return x > 0 ? fminf(x, CEILING) : slope * x; };
  long long first = (blockIdx.x * (long long)blockDim.x + threadIdx.x) * WIDTH;
  bool aligned = (reinterpret_cast<size_t>(in) | reinterpret_cast<size_t>(out)) % 16 == 0;
  if (aligned && first + WIDTH <= count) {
    Pack pack = *reinterpret_cast<const Pack*>(in + first);
    for (float& value : pack.values) value = apply(value);
    *reinterpret_cast<Pack*>(out + first) = pack;
  } else {
    for (long long i = first; i < first + WIDTH && i < count; i++) out[i] = apply(in[i]);
  }
}
