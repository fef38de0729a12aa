#include "engine/probe/kept_state.hpp"

#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {

KeptState::KeptState(const ProbeSettings& settings, Deadline deadline) : settings_(settings) {
  if (!settings.keeps_state()) return;
  try {
    file_.emplace(state_path(settings, StateOwner::kCheck), deadline);
    state = file_->load(problems_);
  } catch (const LockedStateError&) {
    throw;
  } catch (const UserError& error) {
    failure_ = error;
  }
}

void KeptState::save_and_report(Result& result) {
  try {
    if (file_ && !failure_) file_->save(state);
  } catch (const UserError& error) {
    failure_ = error;
  }
  for (std::string& problem : std::exchange(problems_, {})) result.add_problem(std::move(problem));
  if (failure_) report_unkept_state(settings_, *failure_, result);
}

void report_unkept_state(const ProbeSettings& settings, const UserError& cause, Result& result) {
  const std::string words = std::string("State is not kept: ") + cause.what();
  if (needs_state(settings)) {
    return result.add_problem(words +
                              " Runs cannot be counted without it. Name a writable directory "
                              "with --state-dir, or use --runs 1.");
  }
  result.notes.push_back(
      printable(words + " A GPU that vanishes is noticed only with --expect or --expect-count.",
                limits::kMessageBytes));
}

}  // namespace gpusonde
