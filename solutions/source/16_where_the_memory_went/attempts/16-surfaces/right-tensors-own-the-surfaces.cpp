#include <torch/torch.h>

struct Surface {
  uint8_t* pixels;
  int rows, cols;
  bool damaged;
};
Surface* decoder_acquire();  // decodes the next frame into a free surface
void decoder_release(Surface* surface);

struct Reader {
  int skipped = 0;
  torch::Tensor latest, previous;

  torch::Tensor next() {
    Surface* s = decoder_acquire();
    for (; s->damaged; s = decoder_acquire()) {
      decoder_release(s);
      skipped++;
    }
    previous = latest;
    latest = torch::from_blob(s->pixels, {s->rows, s->cols}, [s](void*) { decoder_release(s); }, torch::kUInt8);
    return latest;
  }

  double motion() const {
    return previous.defined() ? (latest.to(torch::kFloat) - previous).abs().mean().item<double>() : 0;
  }
};
