#pragma once

#include "engine/probe/plugins.hpp"

namespace gpusonde::fuzz {

// Those that were built with the fuzzer, and never one that an input names.
const Plugins& loaded_plugins();

}  // namespace gpusonde::fuzz
