// The findings of the `fault` watch on single cards.
#pragma once

#include <set>
#include <string>

#include "gpus/circumstances.hpp"
#include "gpus/memo.hpp"
#include "gpus/reading.hpp"
#include "plugin.hpp"

namespace nvidia::gpus {

inline constexpr const char* kFault = "fault";

// All that one run has learned.
struct Sighting {
  const smi::Table& table;
  const std::vector<Row>& rows;
  const Circumstances& circumstances;
};

struct LostCards {
  std::set<std::string, std::less<>> uuids;
  size_t unnamed = 0;
};

LostCards report_lost_cards(const Step& step, const Sighting& seen,
                            const std::vector<KnownCard>& cards);

// Cards that have a row, but that the driver says are sick.
void report_sick_cards(const Step& step, const Sighting& seen, const std::vector<KnownCard>& cards);

}  // namespace nvidia::gpus
