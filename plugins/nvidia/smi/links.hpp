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
  std::vector<LinkLine> states;
  std::vector<LinkLine> counts;
  std::vector<LinkLine> ends;
  std::string_view sentence;  // The first line that is about no link.
};

// Adds one for each new card, and to the others the kinds of line that they lack.
void add_link_sections(std::string_view text, std::vector<LinkSection>& sections);

// -R skips a link that is down, and gives the later ones the numbers before their own.
std::vector<LinkLine> numbered_ends(const LinkSection& section);

// As "0=0000:07:00.0/46 1=...": each link with the address and port at its other end.
std::string ends_of(const LinkSection& section);

}  // namespace nvidia::smi
