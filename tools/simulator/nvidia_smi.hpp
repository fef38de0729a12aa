// What nvidia-smi prints on a made-up machine.
#pragma once

#include <string_view>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

// `seconds` moves the load. A request that is not nvidia-smi's is refused.
Reply run_nvidia_smi(const Host& host, std::string_view request, std::string_view arguments,
                     double seconds);

}  // namespace gpusonde::simulator
