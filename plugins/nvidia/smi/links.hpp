// The layout that `nvidia-smi nvlink` has for -s, -e and -R: a line for a card, then its links'.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nvidia::smi {

inline constexpr unsigned kMostLinks = 128;

// Their text points into the reply.
struct LinkLine {
  unsigned link = 0;
  std::string_view words;  // What follows "Link 3: ".
};

struct LinkSection {
  std::optional<unsigned> index;
  std::string_view model;
  std::string_view uuid;
  std::vector<LinkLine> lines;
  std::string_view sentence;  // The first line that is about no link.
};

// One for each card.
std::vector<LinkSection> read_link_sections(std::string_view text);

// From -R, as "0=0000:07:00.0/46 1=...": each link with the address and port at its other end.
std::string ends_of(const LinkSection& section);

}  // namespace nvidia::smi
