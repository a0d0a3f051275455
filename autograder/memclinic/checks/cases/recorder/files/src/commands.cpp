// One function for each command of README.md.
#include "commands.h"

#include <charconv>
#include <iostream>
#include <opencv2/imgproc.hpp>

#include "bitmap.h"
#include "camera.h"
#include "filters.h"
#include "tensors.h"
#include "timeline.h"

namespace camrec {
namespace {

constexpr int kAlarmBrightness = 85;
constexpr int kStripColumns = 40;

int whole_number(const std::string& word) {
  int value = -1;
  if (std::from_chars(word.data(), word.data() + word.size(), value).ptr != word.data() + word.size() || value < 0)
    throw std::runtime_error("expected a whole number, not " + word);
  return value;
}

std::string numbered(const std::string& folder, int number) { return folder + cv::format("/%03d.bmp", number); }

void sample(const Words& words) {
  write_sample_clip(words[0], {whole_number(words[1]), whole_number(words[2])}, whole_number(words[3]));
}

void export_frames(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame;
  for (int number = 0; clip.next(frame); number++) save_bitmap(frame, numbered(words[1], number));
}

void alarm(const Words& words) {
  ClipReader clip(words[0]);
  PreRoll earlier;
  cv::Mat frame;
  for (int number = 0; clip.next(frame); number++) {
    if (cv::mean(frame)[1] > kAlarmBrightness) {
      std::cout << "alarm at frame " << number << "\n";
      save_bitmap(frame, numbered(words[1], number));
      number -= earlier.frames().size();
      for (const cv::Mat& kept : earlier.frames()) save_bitmap(kept, numbered(words[1], number++));
      return;
    }
    earlier.remember(frame);
  }
  std::cout << "no alarm\n";
}

void lighten(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame = clip.first();
  ToneCurve curve(frame);
  int number = 0;
  do {
    curve.follow(frame);
    cv::LUT(frame, curve.table(), frame);
    save_bitmap(frame, numbered(words[1], number++));
  } while (clip.next(frame));
}

void motion(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame = clip.first();
  MotionMap map(frame);
  for (int number = 1; clip.next(frame); number++) save_bitmap(map.update(frame), numbered(words[1], number));
}

void meter(const Words& words) {
  ClipReader clip(words[0]);
  const cv::Rect zone(whole_number(words[1]), whole_number(words[2]), whole_number(words[3]), whole_number(words[4]));
  for (cv::Mat frame; clip.next(frame);) {
    if (zone.empty() || (zone & cv::Rect({}, frame.size())) != zone) throw std::runtime_error("the zone is not in the picture");
    torch::Tensor peaks = as_tensor(frame(zone)).amax({0, 1});
    std::cout << peaks[0].item<int>() << " " << peaks[1].item<int>() << " " << peaks[2].item<int>() << "\n";
  }
}

void focus(const Words& words) {
  ClipReader clip(words[0]);
  for (cv::Mat frame; clip.next(frame);) {
    torch::Tensor edges = find_edges(frame);
    std::cout << edges.std().item<float>() << "\n";
  }
}

void exposure(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame = clip.first();
  torch::Tensor total = new_total(frame);
  int count = 0;
  do {
    total += as_tensor(frame);
    count++;
  } while (clip.next(frame));
  save_bitmap(as_image(develop(total / count)), words[1]);
}

void night(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame = clip.first();
  const torch::Tensor gains = balance_white(frame);
  Denoiser denoiser;
  do {
    denoiser.blend(as_tensor(frame).to(torch::kFloat32) * gains);
  } while (clip.next(frame));
  save_bitmap(as_image(develop(denoiser.average())), words[1]);
}

void finish(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame = clip.first();
  cv::Mat strip = cv::Mat::zeros(frame.rows, kStripColumns, CV_8UC3);
  torch::Tensor columns = as_tensor(strip);
  do {
    scroll_columns(columns);
    columns.select(1, 0) = as_tensor(frame).select(1, frame.cols / 2);
  } while (clip.next(frame));
  save_bitmap(strip, words[1]);
}

void sheet(const Words& words) {
  ClipReader clip(words[0]);
  cv::Mat frame = clip.first();
  ContactSheet contacts(frame.size());
  while (contacts.add(frame) && clip.next(frame)) {}
  save_bitmap(contacts.page(), words[1]);
}

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      {"sample", {"CLIP", "WIDTH", "HEIGHT", "FRAMES"}, sample},
      {"export", {"CLIP", "FOLDER"}, export_frames},
      {"alarm", {"CLIP", "FOLDER"}, alarm},
      {"lighten", {"CLIP", "FOLDER"}, lighten},
      {"motion", {"CLIP", "FOLDER"}, motion},
      {"meter", {"CLIP", "X", "Y", "WIDTH", "HEIGHT"}, meter},
      {"focus", {"CLIP"}, focus},
      {"exposure", {"CLIP", "PICTURE"}, exposure},
      {"night", {"CLIP", "PICTURE"}, night},
      {"finish", {"CLIP", "PICTURE"}, finish},
      {"sheet", {"CLIP", "PICTURE"}, sheet},
  };
  return commands;
}

}  // namespace camrec
