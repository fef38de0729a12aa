#include "health/query.hpp"

#include <vector>

#include "health/fields.hpp"

namespace nvidia::health {

std::string choose_fields(const smi::Listed& listed, bool /*was_refused*/) {
  std::vector<std::string_view> names{kCoreTemperature, kLimitDistance, kUtilization,
                                      kEccUncorrected,  kResetRequired, kDrainRecommended};
  names.insert(names.end(), kBankCounts.begin(), kBankCounts.end());
  for (size_t column = kAddress; column < kColumnCount; ++column) {
    if (!kFields.at(column).query_name.empty()) names.push_back(kFields.at(column).query_name);
  }
  return smi::listed_among(names, listed);
}

}  // namespace nvidia::health
