#include "smi/links.hpp"

#include <algorithm>

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::smi {
namespace {

// "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-...)"
std::optional<LinkSection> section_in(std::string_view line) {
  constexpr std::string_view kBeforeUuid = " (UUID: ";
  if (take_word(line) != "GPU" || !line.ends_with(')')) return std::nullopt;
  LinkSection section;
  section.index = parse<unsigned>(take_until(line, ':'));
  const size_t at = line.rfind(kBeforeUuid);
  if (at == std::string_view::npos) return std::nullopt;
  section.model = trimmed(line.substr(0, at));
  line.remove_prefix(at + kBeforeUuid.size());
  section.uuid = take_until(line, ')');
  return is_uuid(section.uuid) ? std::optional(section) : std::nullopt;
}

std::optional<LinkLine> link_in(std::string_view line) {
  if (take_word(line) != "Link") return std::nullopt;
  const auto link = parse<unsigned>(take_until(line, ':'));
  if (!link || *link >= kMostLinks) return std::nullopt;
  return LinkLine{*link, trimmed(line)};
}

// Driver 535 writes "Replay Errors: 17", and 470 "17 replay errors".
std::vector<LinkLine>& lines_like(std::string_view words, LinkSection& section) {
  if (words.starts_with("Remote Device")) return section.ends;
  return contains(words, ":") || words.ends_with(" errors") ? section.counts : section.states;
}

void merge(LinkSection section, std::vector<LinkSection>& sections) {
  const auto known = std::find_if(sections.begin(), sections.end(),
                                  [&](const LinkSection& one) { return one.uuid == section.uuid; });
  if (known == sections.end()) {
    if (sections.size() < kMostGpus) sections.push_back(std::move(section));
    return;
  }
  for (const auto lines : {&LinkSection::states, &LinkSection::counts, &LinkSection::ends}) {
    if (((*known).*lines).empty()) (*known).*lines = std::move(section.*lines);
  }
}

}  // namespace

void add_link_sections(std::string_view text, std::vector<LinkSection>& sections) {
  std::optional<LinkSection> open;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (const auto link = link_in(line)) {
      if (open && !link->words.empty()) lines_like(link->words, *open).push_back(*link);
    } else if (line.starts_with("GPU") || contains(line, "device handle")) {
      if (open) merge(std::move(*open), sections);
      open = section_in(line);  // A lost card has no line of that form.
    } else if (open && open->sentence.empty() && !line.starts_with("Lane ")) {
      open->sentence = line;
    }
  }
  if (open) merge(std::move(*open), sections);
}

std::vector<LinkLine> numbered_ends(const LinkSection& section) {
  std::vector<LinkLine> working = section.states;
  std::erase_if(working, [](const LinkLine& line) { return contains(line.words, "inactive"); });
  if (working.size() != section.ends.size()) return section.ends;
  for (size_t n = 0; n < working.size(); ++n) working[n].words = section.ends[n].words;
  return working;
}

std::string ends_of(const LinkSection& section) {
  std::string ends;
  for (const LinkLine& line : numbered_ends(section)) {
    const std::string address = pci_address_in(line.words);
    const auto port = parse<unsigned>(after(line.words, ": Link "));
    if (address.empty() || ends.size() > 3500) continue;
    ends += (ends.empty() ? "" : " ") + std::to_string(line.link) + "=" + address +
            (port ? "/" + std::to_string(*port) : "");
  }
  return ends;
}

}  // namespace nvidia::smi
