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
  std::shared_ptr<Frame> previous;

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
    std::shared_ptr<Frame> frame = decode();
    if (latest) latest->previous.reset();
    frame->previous = latest;
    latest = frame;
    return image_of(latest);
  }

  double motion() const {
    if (!latest->previous) return 0;
    torch::Tensor change = image_of(latest).to(torch::kFloat) - image_of(latest->previous);
    return change.abs().mean().item<double>();
  }

 private:
  std::shared_ptr<Frame> latest;

  std::shared_ptr<Frame> decode() {
    while (true) {
      auto frame = std::make_shared<Frame>(decoder_acquire());
      if (!frame->surface->damaged) return frame;
      skipped++;
    }
  }
};
