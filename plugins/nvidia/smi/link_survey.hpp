// Asks for the states, error counts and far ends of all NVLinks in as few starts as will do.
#pragma once

#include <optional>
#include <vector>

#include "plugin.hpp"
#include "smi/links.hpp"
#include "smi/templates.hpp"

namespace nvidia::smi {

// It drops the lines on lanes and on FEC, which are most of the bytes.
inline constexpr const char* kLinkLines = "^[^[:space:]] k.[0-9]*:.[^F] k.[0-9]*:.F[^E]";
inline constexpr gpusonde_template kLinks =
    command("nvidia.nvlink", "nvidia-smi nvlink -s -e", kLinkLines);
inline constexpr gpusonde_template kLinksWithEnds =
    command("nvidia.nvlink-ends", "nvidia-smi nvlink -s -e -R", kLinkLines);
inline constexpr gpusonde_template kSomeLinks =
    command("nvidia.nvlink-some", "nvidia-smi nvlink -s -e -R -i {fields}", kLinkLines);

// For an older key line, and for a driver that takes only one of these switches at a time.
inline constexpr gpusonde_template kLinkStates = command("nvidia.links", "nvidia-smi nvlink -s");
inline constexpr gpusonde_template kLinkCounts =
    command("nvidia.link-errors", "nvidia-smi nvlink -e", "^GPU Errors: failed.events:");
inline constexpr gpusonde_template kLinkEnds = command("nvidia.link-ends", "nvidia-smi nvlink -R");

struct LinkWish {
  bool counts = false;
  bool ends = false;
  unsigned flags = 0;  // For Step::ask().
};

struct LinkSurvey {
  std::vector<LinkSection> sections;
  Reply first{};                      // The reply that had the first states, or should have.
  std::vector<std::string> problems;  // Why a later reply is of no use.
  std::optional<Reply> unanswered;    // A later one that did not run to its end.
  bool has_older_key = false;
};

// The first reply of a survey, which is all of it unless something is amiss.
std::optional<Reply> ask_for_links(const Step& step, const LinkWish& wish);

// These are empty while replies are awaited.
std::optional<LinkSurvey> survey_links(const Step& step, const LinkWish& wish, const Reply& first);
std::optional<LinkSurvey> survey_links(const Step& step, const LinkWish& wish);

}  // namespace nvidia::smi
