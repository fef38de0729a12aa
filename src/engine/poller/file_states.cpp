#include "engine/poller/file_states.hpp"

#include "base/event_loop.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/probe/kept_state.hpp"

namespace gpusonde {

ProbeState FileStates::load(const PolledHost& host) {
  try {
    if (host.settings->keeps_state()) return read_state(state_path(*host.settings, owner_));
  } catch (const UserError&) {
    // save() reports it.
  }
  return {};
}

void FileStates::save(const PolledHost& host, const std::shared_ptr<const ProbeState>& state,
                      Result* result) {
  const ProbeSettings& settings = *host.settings;
  if (!settings.keeps_state() || result == nullptr || !result->was_reached()) return;
  // A view goes on without its state, which only tells it what has vanished.
  const bool is_view = owner_ == StateOwner::kViews;
  try {
    StateFile file(state_path(settings, owner_), is_view ? Deadline() : deadline_in(Seconds(1)));
    std::vector<std::string> damage;
    file.load(is_view ? result->notes : damage);
    for (std::string& problem : damage) result->add_problem(std::move(problem));
    file.save(*state, false);
  } catch (const LockedStateError& error) {
    if (is_view) return;  // Another view is writing what it has just seen.
    report_unkept_state(settings, error, *result);
  } catch (const UserError& error) {
    if (!is_view) return report_unkept_state(settings, error, *result);
    result->notes.push_back(printable(
        std::string("State is not kept, so a GPU that vanishes goes unnoticed: ") + error.what(),
        limits::kMessageBytes));
  }
}

}  // namespace gpusonde
