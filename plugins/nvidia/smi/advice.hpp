// Actions that several watches share.
#pragma once

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::smi {

inline constexpr const char* kReboot =
    "Drain the host and reboot it. If the card is lost again, reseat or replace it.";
inline constexpr const char* kReset =
    "Stop the card's jobs and reset it (nvidia-smi --gpu-reset), or reboot the host.";
inline constexpr const char* kCheckCooling = "Check the cooling: fans, airflow, dust and the room.";
inline constexpr const char* kRepairInforom =
    "The card may still work, but its error records cannot be trusted. Ask the vendor to repair or "
    "replace it.";

struct Advice {
  const char* words = nullptr;  // Null for the watch's own.
  bool drains_host = false;  // It says to drain, reboot or shut down the host, with no other way.
};

constexpr Advice draining(const char* words) {
  return {words, true};
}

inline void report(const Step& step, Finding finding, const Advice& advice) {
  finding.action = advice.words;
  finding.drains_host = advice.drains_host;
  step.report(finding);
}

// For a finding on a card that is lost. Its instance is its UUID, or else stands in for that.
inline unsigned flags_of_gone_card(std::string_view instance) {
  if (instance == GPUSONDE_HOST_INSTANCE) return 0;
  return GPUSONDE_IS_GONE | (is_uuid(instance) ? 0U : unsigned{GPUSONDE_IS_UNIDENTIFIED});
}

// For a request that an older key line refuses, or that an older transcript lacks.
inline void note_older_key(const Step& step, const std::string& unchecked) {
  step.remark(GPUSONDE_REMARK_NOTE,
              "Not checked: " + unchecked +
                  ". The key's line is older than that check: install a new one from 'gpusonde "
                  "authorized-key'.");
}

}  // namespace nvidia::smi
