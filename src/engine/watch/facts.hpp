// What one collector knows of an instance goes into the alerts of all.
#pragma once

#include "model/result.hpp"

namespace gpusonde {

void add_facts_to_alerts(Result& result);

}  // namespace gpusonde
