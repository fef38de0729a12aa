// One cause gives one headline.
#pragma once

#include "model/result.hpp"

namespace gpusonde {

// Puts the gravest alert first, and gives `caused_by` to each that another stands for.
void fold_alerts(Result& result);

}  // namespace gpusonde
