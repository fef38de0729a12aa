// What a collector knows of an instance, for the alerts of any collector.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpusonde {

// Something that every alert on the instance should tell.
struct Fact {
  std::string instance;
  bool is_use = false;  // A job on it, say. Otherwise another name of it.
  std::string name;
  std::string label;
  std::string value;
};

// Most runs have no alert to tell them, so they are made printable only when they are read.
class Facts {
 public:
  // The text may be any bytes but zero.
  void add(std::string_view instance, bool is_use, std::string_view name, std::string_view label,
           std::string_view value);
  size_t size() const { return size_; }
  std::vector<Fact> all() const;

 private:
  // For each: a letter for its role, and its four texts with a zero after each.
  std::string packed_;
  size_t size_ = 0;
};

}  // namespace gpusonde
