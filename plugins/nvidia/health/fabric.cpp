#include "health/fabric.hpp"

#include <tuple>

#include "smi/login.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {
namespace {

constexpr smi::Advice kStartManager{
    "Start nvidia-fabricmanager, and read its log to see why it stopped. Its version must be that "
    "of the driver."};

RuleOutcome on_fabric(gpusonde_level level, std::string words, smi::Advice advice = {}) {
  return {level, std::move(words), advice, "fabric"};
}

RuleOutcome judge_own_words(const Scene& scene) {
  const CardHealth& card = scene.card;
  const std::string& state = card.word(kFabricState);
  const std::string& status = card.word(kFabricStatus);
  if (state == "not-started" || state == "in-progress") {
    if (just_booted(scene.step)) {
      scene.step.doubt(GPUSONDE_REMARK_NOTE, card.uuid,
                       card.name() + " has not joined the fabric yet, just after a boot.");
      return {GPUSONDE_LEVEL_UNKNOWN};
    }
    return on_fabric(GPUSONDE_LEVEL_CRITICAL,
                     " has not joined the NVLink fabric: its registration is " + state);
  }
  // The status is "Success", or else any of NVML's errors.
  const std::string& failure =
      card.is_unreadable(kFabricStatus) ? card.puzzle(kFabricStatus) : status;
  if (state == "completed" && !failure.empty() && failure != "success")
    return on_fabric(GPUSONDE_LEVEL_CRITICAL, " failed to join the NVLink fabric: " + failure);
  for (const auto& [column, word, is_critical] :
       {std::tuple(kFabricHealth, "unhealthy", true),
        std::tuple(kFabricRouteUnhealthy, "yes", true),
        std::tuple(kFabricHealth, "limited-capacity", false),
        std::tuple(kFabricBandwidth, "degraded", false)}) {
    if (card.word(column) != word) continue;
    RuleOutcome verdict =
        is_critical ? on_fabric(GPUSONDE_LEVEL_CRITICAL, " reports an unhealthy NVLink fabric")
                    : on_fabric(GPUSONDE_LEVEL_WARNING,
                                " has less than its full bandwidth to the NVLink fabric");
    verdict.told_by = column;
    return verdict;
  }
  if (const std::string& refusal = card.puzzle(kFabricStatus);
      state == "completed" && !refusal.empty()) {
    scene.step.doubt(
        contains(refusal, "Not Supported") ? GPUSONDE_REMARK_NOTE : GPUSONDE_REMARK_PROBLEM,
        card.uuid,
        card.name() + ": 'fabric-status' reads '" + refusal + "', so that is not checked.");
    return {GPUSONDE_LEVEL_UNKNOWN};
  }
  const bool is_known = state == "completed" ||
                        (scene.manager == Manager::kRunning && card.puzzle(kFabricState).empty() &&
                         scene.this_boot.has("no-manager"));
  return {is_known ? GPUSONDE_LEVEL_OK : GPUSONDE_LEVEL_UNKNOWN};
}

}  // namespace

std::optional<Manager> look_for_manager(const Step& step, size_t switches) {
  if (switches == 0 || !step.watch_enabled("fabric")) return Manager::kNotNeeded;
  const auto reply = step.ask(smi::kDaemons.id);
  if (!reply) return std::nullopt;
  const auto not_checked = [&](const std::string& why) {
    step.remark(GPUSONDE_REMARK_NOTE, "Not checked: the fabric manager. " + why);
    return Manager::kUnknown;
  };
  if (reply->status == GPUSONDE_REPLY_REFUSED) {
    smi::note_older_key(step, "the fabric manager");
    return Manager::kUnknown;
  }
  const smi::Daemons daemons = smi::read_daemons(*reply);
  if (daemons.has_fabric_manager) return Manager::kRunning;
  if (!smi::is_whole_reading(*reply)) {
    step.remark(GPUSONDE_REMARK_PROBLEM,
                "The fabric manager could not be looked for. " + excerpt(reply->err));
    return Manager::kUnknown;
  }
  if (!daemons.sees_other_users)
    return not_checked("Other users' processes are hidden from this account.");
  if (!daemons.sees_whole_host) return not_checked("The login is inside a container.");
  if (just_booted(step)) return not_checked("It has not started yet, just after a boot.");
  return Manager::kAbsent;
}

RuleOutcome judge_fabric(const Scene& scene) {
  RuleOutcome own = judge_own_words(scene);
  if (scene.manager == Manager::kRunning) scene.this_boot.set_flag("no-manager", false);
  if (own.level == GPUSONDE_LEVEL_CRITICAL) return own;
  if (scene.manager != Manager::kAbsent) {
    const bool may_stand = scene.this_boot.has("no-manager") && own.level == GPUSONDE_LEVEL_OK;
    return may_stand ? RuleOutcome{GPUSONDE_LEVEL_UNKNOWN} : own;
  }
  scene.this_boot.set_flag("no-manager", true);
  // From Hopper on, a card that has registered goes on working without the manager.
  if (scene.card.word(kFabricState) == "completed") {
    return on_fabric(GPUSONDE_LEVEL_WARNING,
                     " has joined the NVLink fabric, but nv-fabricmanager no longer runs",
                     kStartManager);
  }
  return on_fabric(GPUSONDE_LEVEL_CRITICAL,
                   " cannot start CUDA: the host has NVSwitches, and nv-fabricmanager does not run",
                   kStartManager);
}

}  // namespace nvidia::health
