// What a record, a remark or an alert is about.
#pragma once

#include <string>
#include <string_view>

namespace gpusonde {

inline constexpr std::string_view kHostInstance = "host";

enum class SubjectKind { kOther, kFleet, kHost, kGpu, kPartition, kLink, kPort, kProcess, kDisk };

std::string_view name_of(SubjectKind kind);
// kOther for a name that this release does not know.
SubjectKind subject_kind_named(std::string_view name);

constexpr bool is_device(SubjectKind kind) {
  return kind == SubjectKind::kGpu || kind == SubjectKind::kPartition;
}

struct Subject {
  SubjectKind kind = SubjectKind::kOther;
  std::string id;           // The instance.
  std::string parent = {};  // The id of the device that it belongs to, if any.

  static Subject host() { return {SubjectKind::kHost, std::string(kHostInstance)}; }

  bool is_device() const { return gpusonde::is_device(kind); }
  // The id of the device that it is or belongs to. Empty if there is none.
  const std::string& device() const { return is_device() ? id : parent; }

  bool operator==(const Subject&) const = default;
};

// Whether an alert says that its subject is lost or has vanished.
enum class Absence {
  kNone,
  kGone,
  kUnidentified,  // Gone, and its id only stands in for the device's own.
};

// The first group of an id that is a prefix and a UUID, and any other id whole.
std::string short_id(std::string_view id);

// Whether the id can be handed to a shell as it is.
bool is_safe_in_shell(std::string_view id);

// Whether what a user typed is an index, and not a part of an id.
bool is_card_index(std::string_view typed);

// Whether what a user typed names the instance: whole, as a pattern, or by 8 or more of its
// characters in a row, such as the short form of a UUID.
bool names_instance(std::string_view typed, std::string_view instance);

}  // namespace gpusonde
