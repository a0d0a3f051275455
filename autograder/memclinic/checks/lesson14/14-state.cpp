#include <memory>

namespace driver {

using Saved = std::vector<std::pair<std::string, std::vector<char>>>;  // a field's name, and its bytes

// Overwrites what functions that have returned left on the stack.
void reuseTheStack() {
  volatile char junk[4096];
  for (volatile char& byte : junk) byte = 0x7F;
}

Saved copyOf(const clinic::Fields& fields) {
  Saved saved;
  for (const clinic::Field& field : fields) {
    const char* bytes = static_cast<const char*>(field.data);
    saved.emplace_back(field.name, std::vector<char>(bytes, bytes + field.bytes));
  }
  return saved;
}

// The fields are freed when this returns, as TensorRT's may be.
std::unique_ptr<Activation> makeFrom(Saved saved) {
  clinic::Fields fields;
  for (auto& [name, bytes] : saved) fields.push_back({name.c_str(), bytes.data(), bytes.size()});
  return std::make_unique<Activation>(fields);
}

bool holdsAddress(const std::vector<char>& bytes) {
  for (size_t at = 0; at + sizeof(char*) <= bytes.size(); at += 4) {
    char* word;
    std::memcpy(&word, &bytes[at], sizeof word);
    if (guard_block* block = guard_find(word); block && block->address == word) return true;
  }
  return false;
}

void report(const Activation& activation, int index, const std::string& stage) {
  std::string suffix = " " + std::to_string(index) + " " + stage;
  std::vector<float> slopes;
  for (size_t i = 0; i < activation.channels() && i < 1000; i++) slopes.push_back(activation.slope(i));
  probe::number("channels" + suffix, activation.channels());
  probe::number("limit" + suffix, activation.limit());
  probe::record("slopes" + suffix, slopes);
}

void handOver() {
  std::unique_ptr<Activation> objects[2];
  probe::step("making two objects from fields");
  for (int i : {0, 1}) {
    at::Tensor slopes = probe::tensor("slopes " + std::to_string(i)), limits = probe::tensor("limits");
    objects[i] = makeFrom(copyOf({{"slopes", slopes.data_ptr(), slopes.nbytes()},
                                  {"limit", limits.data_ptr<float>() + i, sizeof(float)}}));
  }
  probe::step("reading their settings");
  for (int i : {0, 1}) report(*objects[i], i, "as made");

  probe::step("cloning an object, and deleting the original");
  for (int i : {0, 1}) objects[i].reset(objects[i]->clone());
  probe::step("reading the clone's settings");
  for (int i : {0, 1}) report(*objects[i], i, "as cloned");

  probe::step("reading the fields that two clones offered for saving");
  clinic::Fields offered[] = {objects[0]->getFieldsToSerialize(), objects[1]->getFieldsToSerialize()};
  reuseTheStack();
  Saved saved[] = {copyOf(offered[0]), copyOf(offered[1])};
  for (size_t n = 0; n < saved[0].size(); n++)
    if (holdsAddress(saved[0][n].second)) return probe::number("field with an address", n + 1);

  probe::step("deleting every object, and making new ones from the saved fields");
  for (int i : {0, 1}) objects[i].reset();
  for (int i : {0, 1}) objects[i] = makeFrom(saved[i]);
  for (int i : {0, 1}) report(*objects[i], i, "as loaded");
}

}  // namespace driver

int main() { return probe::run_for_leaks(driver::handOver); }
