int main() {
  return probe::run([] {
    const size_t large = probe::tensor("image").numel();
    torch::Tensor weights = probe::tensor("weights"), pixels = probe::tensor("pixels");
    double before = guard_live_bytes(large);
    Batcher batcher;
    std::vector<std::pair<std::string, int>> tickets;
    auto add = [&](const std::string& name, const torch::Tensor& request) {
      probe::step("calling add with the " + name);
      tickets.emplace_back(name, batcher.add(request));
    };
    {
      torch::Tensor image = probe::tensor("image");
      double blocks = guard_allocations(large);
      add("float image", image);
      probe::number("copies", guard_allocations(large) - blocks);
      image.transpose_(0, 1);
      add("transposed image", image);
      add("byte clip", probe::tensor("clip"));
      probe::step("dropping the requests");
    }
    for (int i = 0; i < pixels.size(0); i++) add("pixel " + std::to_string(i), pixels[i]);
    probe::step("calling run");
    batcher.run([&](const torch::Tensor& rows) { return rows.mv(weights); });
    for (auto& [name, ticket] : tickets) {
      probe::step("calling result for the " + name);
      probe::record(name, batcher.result(ticket));
    }
    probe::number("kept", guard_live_bytes(large) - before);

    probe::step("using a second Batcher with only a byte request, and another network");
    Batcher second;
    int ticket = second.add(probe::tensor("clip"));
    second.run([](const torch::Tensor& rows) { return rows.sum(1); });
    probe::record("result of a second Batcher", second.result(ticket));

    probe::step("using a third Batcher with a request of int64 and a request of half");
    Batcher third;
    ticket = third.add(torch::full({1, 2}, 70000, torch::kLong));
    third.add(torch::ones({1, 2}, torch::kHalf));
    third.run([](const torch::Tensor& rows) { return rows.sum(1); });
    probe::record("result of the int64 request", third.result(ticket));
  });
}
