// Recordings of real GPUs, as the fields of a query. They are not part of the repository.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/machine.hpp"

namespace gpusonde::test {

inline const std::filesystem::path kCorpus = SOURCE_DIR "/../shared/corpus";

#define SKIP_WITHOUT_CORPUS() \
  if (!std::filesystem::exists(kCorpus)) GTEST_SKIP() << "The recordings are not at " << kCorpus

std::string recording(const std::filesystem::path& path);

// One of nvidia_gpu_exporter's.
struct Capture {
  std::string help;
  std::vector<Fields> samples;  // Idle and under load, without units.
  std::string text;

  // What that command printed, in the first state or the second.
  std::string output_of(const std::string& arguments, size_t state = 0) const;
};
Capture read_capture(const std::filesystem::path& path);

// The cards of `nvidia-smi -q` or `-q -x`, and the text that `-q -d TEMPERATURE` would give.
struct Report {
  std::vector<Fields> cards;
  std::string temperatures;
};
Report read_report(const std::filesystem::path& path);

}  // namespace gpusonde::test
