// fails: gives_surfaces_back
#include <torch/torch.h>

struct Surface {
  uint8_t* pixels;
  int rows, cols;
  bool damaged;
};
Surface* decoder_acquire();  // decodes the next frame into a free surface
void decoder_release(Surface* surface);

struct Frame {
  Surface* surface;

  explicit Frame(Surface* surface) : surface(surface) {}
  Frame(const Frame&) = delete;
  ~Frame() { decoder_release(surface); }
};

torch::Tensor image_of(const std::shared_ptr<Frame>& frame) {
  const Surface& s = *frame->surface;
  return torch::from_blob(s.pixels, {s.rows, s.cols}, [frame](void*) {}, torch::kUInt8);
}

class Reader {
 public:
  int skipped = 0;

  torch::Tensor next() {
    previous = latest;
    latest = decode();
    return image_of(latest);
  }

  double motion() const {
    if (!previous) return 0;
    torch::Tensor change = image_of(latest).to(torch::kFloat) - image_of(previous);
    return change.abs().mean().item<double>();
  }

 private:
  std::shared_ptr<Frame> latest, previous;

  std::shared_ptr<Frame> decode() {
    while (true) {
      Surface* surface = decoder_acquire();
      if (!surface->damaged) return std::make_shared<Frame>(surface);
      skipped++;
    }
  }
};
