#include "app/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "engine/base/log.h"
#include "engine/report/report.h"

namespace trainer {
namespace {

constexpr auto kBarInterval = std::chrono::milliseconds(100);
constexpr auto kLineInterval = std::chrono::seconds(30);  // CI systems end a job that stays silent
constexpr auto kStageInterval = std::chrono::seconds(10);
constexpr int kLineCount = 10;
constexpr std::size_t kBarWidth = 20;

bool on_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string latest_values(const Progress& progress) {
  std::string text;
  std::string set;
  for (const Curve& curve : progress.history) {
    if (curve.values.empty()) continue;
    if (curve.set != set) text += "  " + curve.set + ":";
    set = curve.set;
    text += fmt::format(" {} {}", curve.metric, format_metric(curve.values.back()));
  }
  return text;
}

}  // namespace

ProgressDisplay::ProgressDisplay() : terminal_(on_terminal()) {}

void ProgressDisplay::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  const bool first = first_round_ == 0 || progress.stage != stage_ || progress.round < last_round_;
  last_round_ = progress.round;
  if (first_round_ == 0) last_shown_ = now;
  if (first) {
    stage_ = progress.stage;
    first_round_ = progress.round;
    start_ = now;
  }
  if (terminal_) {
    if (!first && now - last_shown_ < kBarInterval) return;
    draw_bar(progress, now);
  } else if (!stage_.empty()) {
    if (now - last_shown_ < kStageInterval) return;
    info("{}: round {} of about {}{}", stage_, progress.round, progress.round_count, time_left(progress, now));
  } else {
    const std::int64_t step = (progress.round_count + kLineCount - 1) / kLineCount;
    if (progress.round % step != 0 && now - last_shown_ < kLineInterval) return;
    info("round {}/{}{}{}", progress.round, progress.round_count, latest_values(progress),
         now - start_ < kStageInterval ? "" : time_left(progress, now));
  }
  last_shown_ = now;
}

std::string ProgressDisplay::time_left(const Progress& progress, Clock::time_point now) const {
  if (progress.round <= first_round_) return "";
  const double pace =
      std::chrono::duration<double>(now - start_).count() / static_cast<double>(progress.round - first_round_);
  const double seconds = pace * static_cast<double>(progress.round_count - progress.round);
  return fmt::format("  {:.0f} s left", std::min(seconds, progress.most_seconds_left));
}

void ProgressDisplay::draw_bar(const Progress& progress, Clock::time_point now) const {
  const std::string done(kBarWidth * progress.round / progress.round_count, '#');
  std::string line = fmt::format("[{:.<{}}] {}/{}", done, kBarWidth, progress.round, progress.round_count);
  line += time_left(progress, now) + (stage_.empty() ? latest_values(progress) : "  " + stage_);
  line.resize(std::min(line.size(), terminal_width() - 1));
  std::fputs(line.c_str(), stderr);
  std::fflush(stderr);
  // Standard error is line-buffered, so this waits there and erases the bar just before whatever is written next.
  std::fputs("\r\x1b[K", stderr);
}

}  // namespace trainer
