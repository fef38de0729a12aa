#include "transport/mask.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace gpusonde {
namespace {

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr std::string_view kSerialShape = "9999999999999";  // NVIDIA's have 13 digits.

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_letter_or_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool fits(char shape, char c) {
  if (shape == '9') return is_digit(c);
  if (shape == 'x') return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
  return shape == c;
}

class Masker {
 public:
  Masker(const std::vector<std::string>& hosts, const std::vector<std::string>& users)
      : hosts_(hosts), users_(users) {}

  void mask(std::string& text) const {
    std::string masked;
    for (size_t at = 0; at < text.size();) {
      const char before = at == 0 ? ' ' : text[at - 1];
      // What follows a quote or a dot may be part of a field's name, but never of a UUID.
      const bool may_be_name = before != '"' && before != '.';
      const auto [length, stand_in] = is_letter_or_digit(before)
                                          ? Match()
                                          : match(std::string_view(text).substr(at), may_be_name);
      masked += length == 0 ? text.substr(at, 1) : stand_in;
      at += std::max<size_t>(length, 1);
    }
    text = std::move(masked);
  }

 private:
  using Match = std::pair<size_t, std::string>;

  Match match(std::string_view text, bool may_be_name) const {
    const auto ends_word = [&](size_t length) {
      return text.size() == length || (text.size() > length && !is_letter_or_digit(text[length]));
    };
    const auto has_shape = [&](std::string_view shape) {
      return ends_word(shape.size()) && std::equal(shape.begin(), shape.end(), text.begin(), fits);
    };
    if (has_shape(kUuidShape)) {
      const uint64_t hash = stable_hash(lower_case(text.substr(0, kUuidShape.size())));
      return {kUuidShape.size(),
              fmt::format("{:08x}-0000-0000-0000-00000000{:04x}", hash >> 32U, hash & 0xFFFFU)};
    }
    if (has_shape(kSerialShape)) {
      const uint64_t hash = stable_hash(text.substr(0, kSerialShape.size()));
      return {kSerialShape.size(), fmt::format("{:013}", hash % 100000)};
    }
    if (!may_be_name) return {};
    for (const auto* names : {&hosts_, &users_}) {
      for (const std::string& name : *names) {
        // A user called "nvidia" or a host called "gpu" must not change the words of a reply.
        const bool is_common_word = name.empty() || name == "nvidia" || name == "gpu";
        if (!is_common_word && text.starts_with(name) && ends_word(name.size())) {
          return {name.size(), names == &hosts_ ? "masked-host" : "masked-user"};
        }
      }
    }
    return {};
  }

  const std::vector<std::string>& hosts_;
  const std::vector<std::string>& users_;
};

}  // namespace

void mask_transcript(Transcript& transcript, const std::vector<std::string>& hosts,
                     const std::vector<std::string>& users) {
  const Masker masker(hosts, users);
  transcript.host = "masked-host";
  // A memo holds no name, but may hold a field that a host is named like.
  const std::vector<std::string> none;
  for (auto& [collector, memo] : transcript.memos) Masker(none, none).mask(memo.text);
  for (RecordedRun& run : transcript.runs) {
    masker.mask(run.greeting.boot_id);
    for (auto* failure : {&run.greeting.failure, &run.failure}) {
      if (*failure) masker.mask((*failure)->message);
    }
    for (RecordedRequest& request : run.requests) {
      masker.mask(request.reply.out);
      masker.mask(request.reply.err);
    }
  }
}

}  // namespace gpusonde
