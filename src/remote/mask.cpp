#include "remote/mask.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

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

// Adds each word that stands between one of these and the next space or line's end.
void add_words_after(std::string_view text, std::vector<std::string>& words) {
  for (const std::string_view label :
       {"/hostname:", " hostname=", "/chassis_serial:", " chassis-serial="}) {
    const size_t at = text.find(label);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = text.substr(at + label.size());
    words.emplace_back(rest.substr(0, rest.find_first_of(" \n")));
  }
}

// What the target calls itself, which need not be what it was called by.
std::vector<std::string> own_names(const Transcript& transcript) {
  std::vector<std::string> names;
  for (const auto& [collector, memo] : transcript.memos) add_words_after(memo.text, names);
  for (const RecordedRun& run : transcript.runs) {
    for (const RecordedRequest& request : run.requests) {
      const std::string_view out = request.reply.out;
      add_words_after(out, names);
      // The journal's lines are "TIME HOST kernel: ...".
      if (const size_t end = out.find(" kernel: "); end != std::string_view::npos) {
        const std::string_view head = out.substr(0, end);
        names.emplace_back(head.substr(head.rfind(' ') + 1));
      }
    }
  }
  return names;
}

}  // namespace

void mask_transcript(Transcript& transcript, const std::vector<std::string>& hosts,
                     const std::vector<std::string>& users) {
  const std::vector<std::string> own = own_names(transcript);
  std::vector<std::string> all_hosts = own;
  all_hosts.insert(all_hosts.end(), hosts.begin(), hosts.end());
  const Masker masker(all_hosts, users);
  transcript.host = "masked-host";
  // Only a memo with the target's own name holds any. Others may hold a field named like a host.
  const std::vector<std::string> none;
  for (auto& [collector, memo] : transcript.memos) {
    std::vector<std::string> names;
    add_words_after(memo.text, names);
    Masker(names, none).mask(memo.text);
  }
  for (RecordedRun& run : transcript.runs) {
    masker.mask(run.greeting.boot_id);
    for (auto* failure : {&run.greeting.failure, &run.failure}) {
      if (!*failure) continue;
      masker.mask((*failure)->cause);
      masker.mask((*failure)->advice);
    }
    for (RecordedRequest& request : run.requests) {
      masker.mask(request.reply.out);
      masker.mask(request.reply.err);
    }
  }
}

}  // namespace gpusonde
