#include "mutations.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "remote/transcript.hpp"

namespace gpusonde::fuzz {
namespace {

template <typename Items>
auto& one_of(Items& items, Random& random) {
  return *std::next(items.begin(), static_cast<long>(random() % items.size()));
}

void replace_a_number(std::string& text, size_t at, Random& random) {
  static const std::vector<std::string> numbers = split(
      "0 1 -1 -0 0.5 127 128 255 256 1024 65536 2147483648 4294967295 4294967296 nan inf 1e-320 "
      "9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616 1e19 "
      "1e25 "
      "1e308 -1e308 1e999 0xffffffffffffffff",
      " ");
  const size_t digit = text.find_first_of("0123456789", at);
  if (digit == std::string::npos) return;
  const size_t start = text.find_last_not_of("0123456789.", digit) + 1;
  text.replace(start, text.find_first_not_of("0123456789.", digit) - start,
               one_of(numbers, random));
}

void repeat_or_drop_a_line(std::string& text, size_t at, Random& random) {
  const size_t start = text.rfind('\n', at) + 1;
  const size_t length = std::min(text.find('\n', start), text.size()) + 1 - start;
  if (random() % 2 == 0) {
    text.erase(start, length);
  } else {
    text.insert(text.rfind('\n', random() % (text.size() + 1)) + 1, text.substr(start, length));
  }
}

template <typename Change>
void change_transcript(std::string& text, Random& random, const Change& change) {
  try {
    Transcript transcript = parse_transcript(text, "input");
    change(transcript);
    text = transcript_head(transcript);
    for (const RecordedRun& run : transcript.runs) text += transcript_run(run);
  } catch (const UserError&) {
    mutate_text(text, random);
  }
}

void mutate_run(RecordedRun& run, Random& random) {
  static constexpr std::array kUptimes{-1.0, 0.0, 10.0, 4000.0, 1e12};
  static constexpr std::array kExitCodes{0, 1, 2, 6, 9, 15, 18, 127, 137, 255};
  if (run.requests.empty()) return;
  Reply& reply = one_of(run.requests, random).reply;
  switch (random() % 24) {
    case 0: run.greeting.uptime_seconds = one_of(kUptimes, random); break;
    case 1: run.greeting.boot_id = std::to_string(random() % 2); break;
    case 2: run.greeting.time += std::chrono::hours(static_cast<long>(random() % 96) - 48); break;
    case 3: reply.exit_code = one_of(kExitCodes, random); break;
    case 4: reply.status = static_cast<Reply::Status>(random() % 5); break;
    case 5: std::swap(reply.out, reply.err); break;
    default: mutate_text(reply.out, random);
  }
}

}  // namespace

void mutate_text(std::string& text, Random& random) {
  const size_t at = random() % (text.size() + 1);
  switch (random() % 8) {
    case 0:
    case 1: return replace_a_number(text, at, random);
    case 2: return repeat_or_drop_a_line(text, at, random);
    default:
      const size_t size = text.size();
      text.resize(size + 128);
      text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  }
}

void mutate_before_zero(std::string& text, Random& random) {
  std::string head = text.substr(0, text.find('\0'));
  const size_t length = head.size();
  mutate_text(head, random);
  text.replace(0, length, head);
}

void mutate_a_reply(std::string& transcript, Random& random) {
  change_transcript(transcript, random, [&](Transcript& parsed) {
    // A run costs far more than a change, so each run tries a few.
    for (size_t left = 1 + random() % 4; left > 0; --left)
      mutate_run(one_of(parsed.runs, random), random);
  });
}

void mutate_a_memo(std::string& transcript, Random& random) {
  change_transcript(transcript, random, [&](Transcript& parsed) {
    for (size_t left = 1 + random() % 4; left > 0 && !parsed.memos.empty(); --left)
      mutate_text(one_of(parsed.memos, random).second.text, random);
  });
}

}  // namespace gpusonde::fuzz
