#include "processes/listing.hpp"

#include <map>

#include "plugin.hpp"
#include "smi/identity.hpp"
#include "smi/placeholder.hpp"

namespace nvidia::processes {
namespace {

// As in "my app" or "Blender 4", and unlike a token or a file's name.
bool are_plain_words(std::string_view words) {
  while (!words.empty()) {
    std::string_view word = take_word(words);
    if (parse<unsigned>(word)) continue;
    if (!word.empty() && word.front() >= 'A' && word.front() <= 'Z') word.remove_prefix(1);
    if (word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos)
      return false;
  }
  return true;
}

// Where the last directory of the program's path ends, or npos. A directory may have a space in
// its name, as in "/opt/my app/run", while "/usr/bin/python app/run" ends at its space.
size_t end_of_directories(std::string_view name) {
  size_t end = name.rfind('/', name.find(' '));
  while (name.starts_with('/') && !name.substr(0, end).ends_with("bin")) {
    const size_t next = name.find('/', end + 1);
    const std::string_view part = name.substr(end + 1, next - end - 1);
    if (next == std::string_view::npos || part.starts_with("python") || part.ends_with(' ') ||
        !are_plain_words(after(part, " ")))
      break;
    end = next;
  }
  return end;
}

// A program can put its whole command line, secrets and all, where its name should be.
std::string_view program_in(std::string_view name) {
  if (name.starts_with('[') && name.ends_with(']')) return {};
  name.remove_prefix(end_of_directories(name) + 1);
  // It ends before the first later word that looks like an option, a file or a setting.
  const size_t sign = name.find_first_of("-/.=:", name.find(' '));
  if (sign != std::string_view::npos) name = trimmed(name.substr(0, name.rfind(' ', sign)));
  return name.substr(0, 100);
}

std::optional<Use> use_in(std::string_view line) {
  const std::string_view gpu = take_until(line, ',');
  const auto pid = parse<unsigned>(take_until(line, ','));
  if (!smi::is_uuid(gpu) || !pid) return std::nullopt;
  const auto memory = parse<unsigned>(take_until(line, ','));
  return Use{gpu, *pid, memory ? std::optional<double>(*memory) : std::nullopt,
             program_in(trimmed(line)), trimmed(line) == "[Not Found]"};
}

// "UUID, [N/A], [N/A], [N/A]". No name can imitate it, since nvidia-smi replaces its commas.
bool add_failure(std::string_view line, Listing& listing) {
  const std::string_view gpu = take_until(line, ',');
  const std::string_view words = take_until(line, ',');
  if (!words.starts_with('[') || !contains(line, ",")) return false;
  if (smi::is_uuid(gpu)) {
    if (listing.failures.size() < kMostGpus) listing.failures.emplace(gpu, words);
    return true;
  }
  const bool is_nameless = smi::placeholder_in(gpu) != smi::Placeholder::kNone;
  listing.has_nameless_failure = listing.has_nameless_failure || is_nameless;
  return is_nameless;
}

}  // namespace

Listing read_listing(const gpusonde::plugin::Reply& reply) {
  Listing listing;
  std::map<std::pair<std::string_view, unsigned>, size_t> positions;
  for (std::string_view text = reply.out; !text.empty();) {
    const std::string_view line = take_until(text, '\n');
    if (const auto use = use_in(line)) {
      // Under MIG, one process can be listed for several parts of a card.
      const auto [known, is_new] = positions.try_emplace({use->gpu, use->pid}, listing.uses.size());
      if (is_new) listing.uses.push_back(*use);
      std::optional<double>& memory = listing.uses[known->second].memory_mib;
      if (!is_new && use->memory_mib) memory = memory.value_or(0) + *use->memory_mib;
    } else if (add_failure(line, listing) || !listing.uses.empty() || line.empty() ||
               line.starts_with("No running")) {
      continue;  // After a row, it is the rest of a name with a line break, which any user can
                 // give.
    } else if (auto complaint = smi::take_complaint(line, text)) {
      if (listing.complaints.size() < 16) listing.complaints.push_back(std::move(*complaint));
    } else if (listing.unreadable_line.empty()) {
      listing.unreadable_line = excerpt(line);
    }
  }
  if (auto complaint = smi::complaint_in(reply.err))
    listing.complaints.push_back(std::move(*complaint));
  if (auto meaning = smi::complaint_of_exit_code(reply.exit_code))
    listing.complaints.push_back(std::move(*meaning));
  return listing;
}

}  // namespace nvidia::processes
