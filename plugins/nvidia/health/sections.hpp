// The text of `nvidia-smi -q`, taken apart. Nothing is judged here.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nvidia::health {

// One card's values by label, of which the first counts. They point into the reply.
class Section {
 public:
  static constexpr const char* kRemapped = "Remapped Rows";

  void add(std::string_view line);
  // A process's name can imitate a heading, and nothing tells which of the two is real.
  void distrust() { is_distrusted_ = true; }
  bool has_remap_heading() const { return is_past_remap_heading_; }
  // Empty if it has no such label.
  std::string_view text(std::string_view label) const;
  // Of the labels below the heading kRemapped, some of which occur elsewhere too.
  std::string_view remap_text(std::string_view label) const;

 private:
  using Values = std::map<std::string_view, std::string_view>;

  Values values_;
  Values remap_values_;
  bool is_past_remap_heading_ = false;
  bool is_distrusted_ = false;
};

// By PCI address.
std::map<std::string, Section, std::less<>> read_sections(std::string_view text);

}  // namespace nvidia::health
