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

}  // namespace

std::vector<LinkSection> read_link_sections(std::string_view text) {
  std::vector<LinkSection> sections;
  bool is_in_section = false;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (const auto link = link_in(line)) {
      if (is_in_section) sections.back().lines.push_back(*link);
    } else if (const auto section = section_in(line)) {
      const auto is_same = [&](const LinkSection& known) { return known.uuid == section->uuid; };
      is_in_section =
          sections.size() < kMostGpus && std::none_of(sections.begin(), sections.end(), is_same);
      if (is_in_section) sections.push_back(*section);
    } else if (line.starts_with("GPU") || contains(line, "device handle")) {
      is_in_section = false;  // It is about the next card, which has no line of its own.
    } else if (is_in_section && sections.back().sentence.empty()) {
      sections.back().sentence = line;
    }
  }
  return sections;
}

std::string ends_of(const LinkSection& section) {
  std::string ends;
  for (const LinkLine& line : section.lines) {
    const std::string address = pci_address_in(line.words);
    const auto port = parse<unsigned>(after(line.words, ": Link "));
    if (address.empty() || ends.size() > 3500) continue;
    ends += (ends.empty() ? "" : " ") + std::to_string(line.link) + "=" + address +
            (port ? "/" + std::to_string(*port) : "");
  }
  return ends;
}

}  // namespace nvidia::smi
