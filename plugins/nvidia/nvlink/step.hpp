#pragma once

#include "plugin.hpp"

namespace nvidia::nvlink {

void collect(const Step& step);

}  // namespace nvidia::nvlink
