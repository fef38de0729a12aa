// The sentences that nvidia-smi prints beside or in place of its rows. Their stream and the exit
// code vary by driver, so the words decide.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plugin.hpp"

namespace nvidia::smi {

struct Complaint {
  enum class Kind {
    kGpuLost,  // Or out of use until a reset.
    kInforomCorrupt,
    kNoDevices,
    kDriverNotLoaded,
    kDriverMismatch,
    kFieldRefused,
    kProgramMissing,
  };

  Kind kind;
  std::string words;
  std::string address = {};  // Of the card, if it names one.
  std::optional<unsigned> index = {};
};

// The reason of a run that ends with it.
const char* reason_of(Complaint::Kind kind);

// Ends the run with it.
void fail_with(const Step& step, const Complaint& complaint);

// Its last line may then be cut short.
inline bool was_killed(const Reply& reply) {
  return reply.exit_code > 128 && reply.exit_code != 255;
}

std::optional<Complaint> complaint_in(std::string_view line);

// What the exit code means by itself, for when no sentence said it.
std::optional<Complaint> complaint_of_exit_code(int exit_code);

}  // namespace nvidia::smi
