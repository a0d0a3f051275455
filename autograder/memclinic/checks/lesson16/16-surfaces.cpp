#include <map>

// The decoder. It lends any number of surfaces, so that the check can say how many were out.
namespace decoder {
torch::Tensor frames, damaged;
std::map<Surface*, int> lent;  // with the number of each one's frame
int decoded = 0, bad_releases = 0;

void report(const std::string& name) {
  torch::Tensor out = torch::zeros({frames.size(0)}, torch::kUInt8);
  for (auto [surface, frame] : lent) out[frame] = 1;
  probe::record(name, out);
}
}  // namespace decoder

Surface* decoder_acquire() {
  using namespace decoder;
  if (decoded == frames.size(0)) throw std::runtime_error("the decoder has no more frames");
  torch::Tensor frame = frames[decoded];
  auto* surface = new Surface{new uint8_t[frame.numel()], int(frame.size(0)), int(frame.size(1)),
                              damaged[decoded].item<bool>()};
  std::memcpy(surface->pixels, frame.data_ptr(), frame.numel());
  probe::locate("surface " + std::to_string(decoded), torch::from_blob(surface->pixels, frame.sizes(), torch::kUInt8));
  lent[surface] = decoded++;
  return surface;
}

void decoder_release(Surface* surface) {
  if (!decoder::lent.erase(surface)) {
    decoder::bad_releases++;
    return;
  }
  delete[] surface->pixels;
  delete surface;
}

int main() {
  return probe::run([] {
    decoder::frames = probe::tensor("frames");
    decoder::damaged = probe::tensor("damaged");
    int calls = decoder::damaged.eq(0).sum().item<int>();
    torch::Tensor early, last;
    {
      Reader reader;
      for (int call = 1; call <= calls; call++) {
        std::string number = std::to_string(call);
        probe::step("making call " + number + " of next");
        last = reader.next();
        probe::record("image " + number, last);
        if (call == 2) early = last.slice(0, 3);
        if (call < calls) last.reset();
        probe::step("calling motion after call " + number + " of next");
        probe::number("motion " + number, reader.motion());
        decoder::report("out " + number);
      }
      probe::number("skipped", reader.skipped);
      probe::step("destroying the Reader");
    }
    probe::step("reading two tensors that have outlived the Reader");
    probe::record("view of image 2", early);
    probe::record("last image", last);
    decoder::report("out after the Reader");
    probe::step("dropping the last two tensors");
    early.reset();
    last.reset();
    decoder::report("out at the end");
    probe::number("bad releases", decoder::bad_releases);
  });
}
