#include "model/subject.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr std::array<std::string_view, 9> kSubjectKindNames{
    "other", "fleet", "host", "gpu", "partition", "link", "port", "process", "disk"};

}  // namespace

std::string_view name_of(SubjectKind kind) {
  return kSubjectKindNames.at(static_cast<size_t>(kind));
}

SubjectKind subject_kind_named(std::string_view name) {
  const auto* found = std::find(kSubjectKindNames.begin(), kSubjectKindNames.end(), name);
  return found == kSubjectKindNames.end()
             ? SubjectKind::kOther
             : static_cast<SubjectKind>(found - kSubjectKindNames.begin());
}

std::string short_id(std::string_view id) {
  const std::vector<std::string> groups = split(id, "-");
  return groups.size() == 6 && groups[1].size() == 8 ? groups[1] : std::string(id);
}

bool is_safe_in_shell(std::string_view id) {
  return is_made_of(id, "-_.:/");
}

bool is_card_index(std::string_view typed) {
  return typed.size() < 8 && parse_integer(typed);
}

bool names_instance(std::string_view typed, std::string_view instance) {
  const std::string part = lower_case(typed);
  const std::string whole = lower_case(instance);
  if (matches_wildcard(part, whole)) return true;
  // The path /scratch is not /scratch2, and a card's link 1 is not its link 12.
  if (part.size() < 8 || part.starts_with('/')) return false;
  const bool names_a_port = part.find('/') != std::string::npos;
  return names_a_port ? whole.ends_with(part) : whole.find(part) != std::string::npos;
}

}  // namespace gpusonde
