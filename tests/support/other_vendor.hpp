// The devices of the made-up vendor in tests/modules/other_vendor.c.
#pragma once

#include <filesystem>

#include "support/workspace.hpp"

namespace gpusonde::test {

// A free card, a card in use, and a card with one free partition.
inline const std::string kAcmeDevices =
    "device acme0 - Rocket 0 10 16384 40\n"
    "device acme1 - Rocket 90 9000 16384 61\n"
    "process acme1/77 acme1 wile 9000\n"
    "device acme2 - Rocket 0 10 16384 42\n"
    "device acme2.a acme2 Rocket-Half 0 5 8192 42\n";

inline const std::string kAcmePlugin = module_path("other_vendor");

// acme-smi prints bin/acme.
inline void install_acme(const Workspace& workspace) {
  workspace.write("bin/acme", kAcmeDevices);
  const std::string program = workspace.write("bin/acme-smi", "#!/bin/sh\nexec cat ${0%/*}/acme\n");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
}

}  // namespace gpusonde::test
