// Tells whether something is as it was, without keeping it. The value is never stored.
#pragma once

#include <functional>
#include <string_view>

namespace gpusonde {

class Hash {
 public:
  explicit Hash(size_t start = 1) : value_(start) {}

  Hash& add(size_t number) {
    constexpr size_t kPrime = 0x100000001B3;
    value_ = (value_ ^ number) * kPrime + 1;
    return *this;
  }
  Hash& add(std::string_view text) {
    return add(text.empty() ? 0 : std::hash<std::string_view>()(text));
  }
  size_t value() const { return value_; }

 private:
  size_t value_;
};

}  // namespace gpusonde
