#include "processes/listing.hpp"

#include <map>

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::processes {
namespace {

// A program can put its whole command line, secrets and all, where its name should be.
std::string_view program_in(std::string_view name) {
  if (name == "[Not Found]" || name == "[No data]" || name == "[N/A]" ||
      name == "[Insufficient Permissions]") {
    return {};
  }
  name.remove_prefix(name.rfind('/', name.find(' ')) + 1);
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
             program_in(trimmed(line))};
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
    } else if (!listing.uses.empty() || line.empty() || line.starts_with("No running")) {
      continue;  // After a row, it is the rest of a name with a line break, which any user can
                 // give.
    } else if (auto complaint = smi::complaint_in(line)) {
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
