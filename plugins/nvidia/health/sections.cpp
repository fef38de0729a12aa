#include "health/sections.hpp"

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::health {

void Section::add(std::string_view line) {
  constexpr size_t kMostLabels = 1000;
  const std::string_view label = take_until(line, ':');
  if (values_.size() < kMostLabels) values_.emplace(label, trimmed(line));
  if (is_past_remap_heading_ && remap_values_.size() < kMostLabels)
    remap_values_.emplace(label, trimmed(line));
  is_past_remap_heading_ = is_past_remap_heading_ || label == kRemapped;
}

std::string_view Section::text(std::string_view label) const {
  if (is_distrusted_) return "[listed twice]";
  const auto found = values_.find(label);
  return found == values_.end() ? std::string_view() : found->second;
}

std::string_view Section::remap_text(std::string_view label) const {
  // A failure is on the heading's own line, and stands for all below it.
  if (const std::string_view failure = text(kRemapped); !failure.empty()) return failure;
  const auto found = remap_values_.find(label);
  return found == remap_values_.end() ? std::string_view() : found->second;
}

std::map<std::string, Section, std::less<>> read_sections(std::string_view text) {
  std::map<std::string, Section, std::less<>> sections;
  Section* open = nullptr;
  while (!text.empty() && sections.size() <= kMostGpus) {
    const std::string_view line = take_until(text, '\n');
    const bool is_heading = line.starts_with("GPU ") && !contains(line, " : ");
    if (const std::string address = is_heading ? smi::pci_address_in(line) : ""; !address.empty()) {
      const auto [section, is_new] = sections.try_emplace(address);
      open = &section->second;
      if (!is_new) open->distrust();
    } else if (open != nullptr) {
      open->add(line);
    }
  }
  return sections;
}

}  // namespace nvidia::health
