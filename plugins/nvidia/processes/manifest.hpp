#pragma once

#include <gpusonde/collector.h>

namespace nvidia::processes {

gpusonde_collector manifest();

}  // namespace nvidia::processes
