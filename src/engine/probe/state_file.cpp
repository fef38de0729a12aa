#include "engine/probe/state_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {

std::string state_path(const ProbeSettings& settings, StateOwner owner) {
  if (settings.state_dir.empty())
    throw UserError("This user has no home directory to keep state in.");
  constexpr std::array kFolders{"", "/views", "/collect"};
  const std::string directory = settings.state_dir + kFolders.at(static_cast<size_t>(owner));
  const Target& target = settings.target;
  std::string key =
      fmt::format("{}@{}:{}", target.ssh.user, lower_case(target.host), target.ssh.port);
  if (target.protocol == Target::Protocol::kLocal) key = "local";
  if (target.protocol == Target::Protocol::kReplay) key = "replay:" + lower_case(target.host);
  if (target.protocol == Target::Protocol::kCallback) key = "callback:" + lower_case(target.host);
  if (!settings.name.empty()) key += " " + settings.name;
  if (!settings.selection.only.empty()) key += " gpu " + joined(settings.selection.only, ",");

  // The name is for people; the hash keeps apart what the name runs together.
  const std::string name = with_plain_characters(key.substr(0, 100), "@.-");
  return fmt::format("{}/{}-{:016x}.json", directory, name, stable_hash(key));
}

StateFile::StateFile(std::string path, Deadline deadline) : path_(std::move(path)) {
  make_directories(path_.substr(0, path_.rfind('/')));
  lock_ = lock_file(path_ + ".lock", deadline);
  if (!lock_) {
    throw LockedStateError("Another check of this target held the lock on " + in_quotes(path_) +
                           " until the deadline. Wait for it, or give this one its own --name.");
  }
}

ProbeState StateFile::load(std::vector<std::string>& problems) {
  const auto text = read_file_if_present(path_, "the state file", limits::kStoredBytes);
  if (!text) return {};
  try {
    ProbeState state = state_from_json(*text);
    stored_ = *text;
    return state;
  } catch (const NewerStateError& error) {
    throw UserError("Cannot use the state file " + in_quotes(path_) + ": " + error.what() + ".");
  } catch (const UserError& error) {
    const std::string aside = path_ + ".damaged";
    if (std::rename(path_.c_str(), aside.c_str()) != 0) {
      throw UserError("Cannot move the damaged state file " + in_quotes(path_) +
                      " aside: " + error_text(errno) + ".");
    }
    problems.push_back(
        fmt::format("The state was damaged ({}), so run counts and learned cards "
                    "start again. The old file is now {}.",
                    error.what(), aside));
    return {};
  }
}

void StateFile::save(const ProbeState& state, bool syncs) {
  std::string text = state_to_json(state);
  if (text == stored_) return;
  replace_file(path_, "the state file", text, syncs);
  stored_ = std::move(text);
}

ProbeState read_state(const std::string& path) {
  const auto text = read_file_if_present(path, "the state file", limits::kStoredBytes);
  return text ? state_from_json(*text) : ProbeState();
}

bool needs_state(const ProbeSettings& settings) {
  for (const CollectorPlan& plan : *settings.collectors) {
    for (const Watch& watch : plan.watches) {
      const bool needs_last_run =
          watch.kind == WatchKind::kRose ||
          plan.manifest->index_of(watch.output).value_or(0) >= plan.manifest->outputs.size();
      const auto counts = [&](const Rule& rule) {
        return rule.enabled && (rule.runs > 1 || rule.clear_runs > 1 || needs_last_run);
      };
      if (counts(watch.rule) ||
          std::any_of(watch.overrides.begin(), watch.overrides.end(),
                      [&](const Override& one) { return counts(one.rule); })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace gpusonde
