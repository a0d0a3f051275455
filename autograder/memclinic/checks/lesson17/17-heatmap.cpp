namespace {

// Clips arrive with their frames one under another. Like a camera, this fills one buffer each time.
struct Clip {
  cv::Mat frames, buffer;
  int height;

  const cv::Mat& frame(int index) {
    frames.rowRange(index * height, (index + 1) * height).copyTo(buffer);
    return buffer;
  }
};

}  // namespace

int main() {
  return probe::run_for_leaks([] {
    Clip clip{probe::mat("clip"), {}, 37}, second{probe::mat("other"), {}, 21};
    probe::step("making two heatmaps");
    Heatmap map(cv::Size(53, 37)), other(cv::Size(30, 21));
    int middle = map.add_zone({9, 6, 31, 20}), whole = map.add_zone({0, 0, 53, 37});
    int corner = map.add_zone({0, 0, 12, 9}), only = other.add_zone({3, 4, 17, 11}), late = 0;
    probe::number("hottest at first", map.hottest());

    for (int count = 1; count <= 10; count++) {
      std::string number = std::to_string(count);
      probe::step("feeding frame " + number);
      map.feed(clip.frame(count - 1));
      if (count == 1) probe::number("hottest with no heat", map.hottest());
      if (count <= 3) other.feed(second.frame(count - 1));
      probe::number("middle " + number, map.heat(middle));
      probe::number("corner " + number, map.heat(corner));
      probe::number("whole " + number, map.heat(whole));
      if (count == 6) late = map.add_zone({20, 11, 7, 5});
    }
    probe::number("late", map.heat(late));
    probe::number("other", other.heat(only));
    probe::number("hottest", map.hottest());
    other.add_zone({0, 0, 30, 21});
    probe::number("hottest of the other", other.hottest());

    probe::step("adding 300 zones");
    for (int zone = 0; zone < 300; zone++) map.add_zone({zone % 50, zone % 35, 2, 2});
    probe::step("asking for the hottest zone");
    probe::number("hottest, later", map.hottest());
  });
}
