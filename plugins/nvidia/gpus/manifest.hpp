#pragma once

#include <gpusonde/collector.h>

namespace nvidia::gpus {

gpusonde_collector manifest();

}  // namespace nvidia::gpus
