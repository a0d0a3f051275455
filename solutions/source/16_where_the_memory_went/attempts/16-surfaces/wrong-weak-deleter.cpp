// fails: use-after-free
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
  torch::Tensor image;  // made when it is first needed

  explicit Frame(Surface* surface) : surface(surface) {}
  Frame(const Frame&) = delete;
  ~Frame() { decoder_release(surface); }
};

torch::Tensor image_of(const std::shared_ptr<Frame>& frame) {
  if (!frame->image.defined()) {
    const Surface& s = *frame->surface;
    frame->image = torch::from_blob(s.pixels, {s.rows, s.cols}, [weak = std::weak_ptr<Frame>(frame)](void*) {}, torch::kUInt8);
  }
  return frame->image;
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
      auto frame = std::make_shared<Frame>(decoder_acquire());
      if (!frame->surface->damaged) return frame;
      skipped++;
    }
  }
};
