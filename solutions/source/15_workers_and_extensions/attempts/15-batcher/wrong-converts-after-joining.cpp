// fails: returns_each_result
#include <torch/torch.h>

// Where one request's rows lie in the batch, and the shape that its scores must get.
struct Slot {
  std::vector<int64_t> shape;
  int64_t begin = 0, end = 0;
};

torch::IntArrayRef without_channels(torch::IntArrayRef shape) {
  return shape.slice(0, shape.size() - 1);
}

torch::Tensor as_rows(const torch::Tensor& request) {
  return request.reshape({-1, request.size(-1)});
}

class Batcher {
 public:
  int add(const torch::Tensor& request) {
    torch::Tensor floats = request;
    const Slot last = slots.back();
    slots.push_back({without_channels(floats.sizes()).vec()});
    rows.push_back(as_rows(floats));
    slots.back().begin = last.end;
    slots.back().end = last.end + rows.back().size(0);
    return slots.size() - 1;
  }

  void run(const std::function<torch::Tensor(const torch::Tensor&)>& network) {
    scores = network(torch::cat(rows).to(torch::kFloat));
    rows.clear();
  }

  torch::Tensor result(int ticket) const {
    const Slot& slot = slots.at(ticket);
    return scores.slice(0, slot.begin, slot.end).view(slot.shape);
  }

 private:
  std::vector<Slot> slots = {Slot()};  // an empty slot, so that every request has one before it
  std::vector<torch::Tensor> rows;
  torch::Tensor scores;
};
