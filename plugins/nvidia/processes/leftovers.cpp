// The memo's entry has BOOT-ID under "boot", and UUID=MIB,UPTIME for each card whose memory has
// been in use by nobody since then.
#include "processes/leftovers.hpp"

#include <algorithm>
#include <cmath>

#include "processes/idle.hpp"
#include "smi/identity.hpp"
#include "smi/login.hpp"

namespace nvidia::processes {
namespace {

// Our own figures. Less may be a desktop's, or what the driver keeps for itself.
constexpr double kLeastUnownedMib = 2560;
constexpr double kLeastDeadMib = 1024;
constexpr double kLongestWaitSeconds = 7200;
constexpr unsigned kRunsUntilDead = 2;  // A process can end between nvidia-smi and ps.

// Linux may keep its page cache there, which counts as used.
bool shares_memory_with_host(std::string_view model) {
  return contains(model, "GH200") || contains(model, "GB200") || contains(model, "GB300");
}

struct Suspect {
  std::string uuid;
  std::optional<unsigned> index;
  double memory_mib = 0;
  std::string dead_pids = {};  // Empty if no process is listed at all.
};

class LeftoverSearch {
 public:
  LeftoverSearch(const Step& step, const Listing& listing, const std::map<unsigned, Owner>* owners,
                 Entry& known)
      : step_(step), known_(known), before_(known) {
    known_ = {};
    if (before_.text("boot") != step.boot_id()) before_ = {};
    for (const Use& use : listing.uses) {
      Suspect& card = listed_[use.gpu];
      if (owners == nullptr || !use.is_not_found || owners->contains(use.pid)) continue;
      card.memory_mib += use.memory_mib.value_or(0);
      if (card.dead_pids.size() < 60)
        card.dead_pids += (card.dead_pids.empty() ? "" : ", ") + std::to_string(use.pid);
    }
    for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
      if (!listing.failures.contains(step.needed_instance("gpus", n))) consider(n);
    }
    if (!known_.values().empty()) known_.set("boot", step.boot_id());
  }

  // Returns false while it waits.
  bool report() {
    if (suspects_.empty()) return true;
    const auto daemons = step_.ask(smi::kDaemons.id);
    if (!daemons) return false;
    // A process that this login cannot see looks the same as a dead one.
    if (!smi::read_daemons(*daemons).sees_whole_host) return hold("");
    return std::all_of(suspects_.begin(), suspects_.end(), [&](const Suspect& card) {
      return card.dead_pids.empty() ? report_unowned(card) : report_dead(card);
    });
  }

 private:
  void consider(size_t n) {
    const std::string uuid = step_.needed_instance("gpus", n);
    const auto number = step_.needed_number("gpus", n, "index");
    const auto index = number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
    if (const auto card = listed_.find(uuid); card != listed_.end()) {
      if (!card->second.dead_pids.empty())
        suspects_.push_back({uuid, index, card->second.memory_mib, card->second.dead_pids});
      return;
    }
    const double used = step_.needed_number("gpus", n, "memory-used").value_or(0);
    const double now = std::floor(step_.uptime_seconds());
    if (used <= kLeastUnownedMib || !step_.needed_text("gpus", n, "memory-sharing").empty() ||
        shares_memory_with_host(step_.needed_text("gpus", n, "model")) || now < 0 || !index ||
        step_.needed_number("gpus", n, "utilization").value_or(100) > kIdlePercent)
      return;
    // The very same amount shows that nothing has happened between two runs, however far apart.
    std::string_view seen = before_.text(uuid);
    const bool is_unchanged = finite_number(take_until(seen, ',')) == used;
    const double since = is_unchanged ? finite_number(seen).value_or(now) : now;
    known_.set(uuid, number_text(used) + "," + number_text(since));
    const double wait = finite_number(step_.setting(kIdleAfter)).value_or(0);
    if (now - since >= std::min(wait, kLongestWaitSeconds))
      suspects_.push_back({uuid, index, used});
  }

  bool hold(const std::string& uuid) const {
    step_.report({kLeaked, uuid, GPUSONDE_LEVEL_UNKNOWN});
    return true;
  }

  static std::string left_behind(const Suspect& card) {
    return smi::name_of(card.index, card.uuid) + " has " + number_text(card.memory_mib) +
           " MiB left behind by a dead process";
  }

  bool report_dead(const Suspect& card) const {
    const std::string words = left_behind(card) + " (" + card.dead_pids + ")";
    if (card.memory_mib < kLeastDeadMib) {
      step_.remark(GPUSONDE_REMARK_NOTE, words + ".");
    } else {
      step_.report(
          {kLeaked, card.uuid, GPUSONDE_LEVEL_WARNING, words, nullptr, "", kRunsUntilDead});
    }
    return true;
  }

  bool report_unowned(const Suspect& card) {
    const auto all =
        step_.ask(kAllProcesses.id, std::to_string(card.index.value_or(0)), 0, GPUSONDE_ASK_LAST);
    if (!all) return false;
    if (!all->done() || all->exit_code != 0 || !contains(all->out, "Processes"))
      return hold(card.uuid);
    if (contains(all->out, ": None") && !contains(all->out, "Process ID")) {
      step_.report({kLeaked, card.uuid, GPUSONDE_LEVEL_WARNING,
                    left_behind(card) + ": it has long been at no load, with no process"});
    } else {
      known_.set(card.uuid, "");  // A program draws on it, so the wait begins anew.
    }
    return true;
  }

  const Step& step_;
  Entry& known_;
  Entry before_;
  std::map<std::string_view, Suspect> listed_;
  std::vector<Suspect> suspects_;
};

}  // namespace

bool judge_leftovers(const Step& step, const Listing& listing,
                     const std::map<unsigned, Owner>* owners, Entry& known) {
  if (step.needed_instance("gpus", 0) == nullptr) {
    step.report({kLeaked, "", GPUSONDE_LEVEL_UNKNOWN});
    return true;
  }
  return LeftoverSearch(step, listing, owners, known).report();
}

}  // namespace nvidia::processes
