// The entry keeps the spans of the last hour as "START-END,START-END".
#include "rdma/downtime.hpp"

#include <algorithm>
#include <vector>

namespace linux_host::rdma {
namespace {

constexpr int64_t kHourSeconds = 3600;
// A change came at some time between two runs. It is put in the middle, but a long interval must
// not turn a blink into minutes.
constexpr int64_t kLongestGuessSeconds = 60;

struct Span {
  int64_t start;
  int64_t end;
};

}  // namespace

double add_downtime(Entry& known, bool is_down, std::optional<int64_t> last_run, int64_t now) {
  std::vector<Span> spans;
  for (std::string_view text = known.text("spans"); !text.empty() && last_run;) {
    std::string_view span = take_until(text, ',');
    const int64_t start = parse<uint32_t>(take_until(span, '-')).value_or(0);
    spans.push_back({start, parse<uint32_t>(span).value_or(0)});
  }
  const bool was_down = known.has("down") && last_run;
  const int64_t before = std::min(last_run.value_or(now), now);
  const int64_t guess = std::min((now - before) / 2, kLongestGuessSeconds);
  if (was_down || is_down) {
    const Span span{was_down ? before : now - guess, is_down ? now : before + guess};
    if (!spans.empty() && spans.back().end == span.start) {
      spans.back().end = span.end;
    } else {
      spans.push_back(span);
    }
  }
  std::string text;
  int64_t total = 0;
  for (const Span& span : spans) {
    const int64_t start = std::max(span.start, now - kHourSeconds);
    if (span.end <= start || span.end > now) continue;
    total += span.end - start;
    text += (text.empty() ? "" : ",") + std::to_string(start) + "-" + std::to_string(span.end);
  }
  known.set("spans", text);
  known.set_flag("down", is_down);
  return static_cast<double>(total);
}

}  // namespace linux_host::rdma
