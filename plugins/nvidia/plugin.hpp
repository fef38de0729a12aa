// The public helpers, under this module's name.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/manifest.hpp>
#include <gpusonde/memo.hpp>
#include <gpusonde/owner.hpp>
#include <gpusonde/scan.hpp>

#include <algorithm>

namespace nvidia {

namespace plugin = gpusonde::plugin;
using namespace gpusonde::plugin;

inline constexpr const char* kVendor = "nvidia";
inline constexpr size_t kMostGpus = 1024;

// By byte: whether it is one of these. Comparisons would defeat branch prediction.
constexpr std::array<bool, 256> byte_set(std::string_view members) {
  std::array<bool, 256> set{};
  for (const char c : members) set.at(static_cast<unsigned char>(c)) = true;
  return set;
}

inline bool is_within(std::string_view text, const std::array<bool, 256>& set) {
  return std::all_of(text.begin(), text.end(),
                     [&](char c) { return set.at(static_cast<unsigned char>(c)); });
}

// sshd can be up before the driver, the links and the fabric are.
inline bool just_booted(const Step& step) {
  return step.booted_within("gpus:boot-grace");
}

}  // namespace nvidia
