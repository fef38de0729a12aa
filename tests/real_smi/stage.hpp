// NVIDIA's own nvidia-smi playing a scene, on a made-up host behind a real sshd.
#pragma once

#include <filesystem>
#include <string>

#include "model/result.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {

inline const std::filesystem::path kRealSmi = SOURCE_DIR "/build/real-smi";

#define SKIP_WITHOUT_REAL_SMI()                                                   \
  if (IS_SANITIZED) GTEST_SKIP() << "nvidia-smi cannot load a sanitized library"; \
  if (!std::filesystem::exists(kRealSmi / ".unpacked"))                           \
  GTEST_SKIP() << "NVIDIA's nvidia-smi is not unpacked. Run scripts/test --real-smi."

// The views' collectors and run counts, whatever this machine's uptime is.
inline const Words kAsInViews{"--collector", "default,processes",          "--runs", "1",
                              "--set",       "collector:gpus:boot-grace=0"};

class Stage {
 public:
  // `version` is "535" or "470".
  explicit Stage(std::string version);

  // The PCI bus has as many cards as the scene, and NVSwitches where its model is an SXM one.
  void play(const std::string& scene) const;
  // `gpusonde check` with kAsInViews, and JSON output.
  Ended check(const Words& more = {}) const;
  size_t starts() const;  // Of nvidia-smi, in the last check.

  Workspace workspace;
  SshServer server{workspace};

 private:
  std::string version_;
};

// The last of the lines that `check --format json` has printed.
Result result_in(const Ended& ended);

}  // namespace gpusonde::test
