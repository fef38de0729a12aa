// The one way to run `nvidia-smi --query-gpu`: which fields the driver has, which starts are
// shared, and how to get past a lost card.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "plugin.hpp"
#include "smi/table.hpp"

namespace nvidia::smi {

using Listed = std::set<std::string_view>;

struct Query {
  // The argument of --query-gpu, given what the help lists and whether the last one was refused.
  std::string (*choose)(const Listed& listed, bool was_refused);
  bool needs_help = true;
  // The fields that earlier releases did not ask for, and that their transcripts therefore lack.
  // One list for each release that added some, the latest first.
  std::span<const std::string_view> later_fields = {};
};

// For `choose`: index and uuid, those of `wanted` that are listed, and the name.
std::string listed_among(std::span<const std::string_view> wanted, const Listed& listed);

// Each of these is empty while replies are awaited. `known` is the query's entry in the memo, which
// keeps its fields for a day.

std::optional<Table> query_alone(const Step& step, const Query& query, Entry& known,
                                 unsigned flags = 0);

// Asks for the follower's fields too. If that fails or hangs, it asks for its own alone, and goes
// on doing so for some runs.
std::optional<Table> query_as_leader(const Step& step, const Query& query, const Query& follower,
                                     Entry& known);

// Once the leader has ended: takes its reply if that will do, and otherwise asks last of all.
std::optional<Table> query_as_follower(const Step& step, const Query& query, const Query& leader,
                                       Entry& known);

}  // namespace nvidia::smi
