// The sentences that nvidia-smi prints beside or in place of its rows. Their stream and the exit
// code vary by driver, so the words decide.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plugin.hpp"
#include "smi/advice.hpp"

namespace nvidia::smi {

struct Complaint {
  // The first three are about one card. Among the others, an earlier one explains a later.
  enum class Kind {
    kGpuLost,  // Or out of use for another reason, which `state` gives.
    kGpuDenied,
    kInforomCorrupt,
    kProgramMissing,
    kDriverMismatch,
    kDriverNotLoaded,
    kDriverDenied,
    kDriverFailed,
    kFieldRefused,
    kNoDevices,
  };

  Kind kind;
  std::string words;
  Advice advice = {};
  const char* state = "";    // It follows the card's name: " needs a reset".
  std::string address = {};  // Of the card, if it names one.
  std::optional<unsigned> index = {};

  bool is_about_one_card() const { return kind <= Kind::kInforomCorrupt; }
};

// Ends the run with it. `words` are all that nvidia-smi said.
void fail_with(const Step& step, const Complaint& complaint, std::string words);

// Its last line may then be cut short.
inline bool was_killed(const Reply& reply) {
  return reply.exit_code > 128 && reply.exit_code != 255;
}

// The complaint that begins with `line`. Its further lines are taken from `rest`.
std::optional<Complaint> take_complaint(std::string_view line, std::string_view& rest);

// The first one in a stream.
std::optional<Complaint> complaint_in(std::string_view text);

// For a row that has errors in place of its card's name.
Complaint complaint_of_row(std::string_view row);

// What the exit code means by itself, for when no sentence said it.
std::optional<Complaint> complaint_of_exit_code(int exit_code);

}  // namespace nvidia::smi
