// What `gpus` remembers of a target between runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nvidia::gpus {

// Its text points into the stored memo or a reply.
struct Card {
  std::string_view uuid;
  unsigned index = 0;
  bool had_readings = false;  // It once served temperature, power and memory together.
  bool was_absent = false;    // In the last run that had rows, with no fault to its name.
  std::string_view model;

  bool operator==(const Card&) const = default;
};

struct Memo {
  static constexpr unsigned kVersion = 1;

  std::string fields;  // Empty until the help has been read.
  int64_t fields_time = 0;
  std::string_view fields_boot_id;
  std::vector<Card> cards;

  static Memo parse(std::string_view text);
  std::string text() const;
  const Card* find(std::string_view uuid) const;

  bool operator==(const Memo&) const = default;
};

}  // namespace nvidia::gpus
