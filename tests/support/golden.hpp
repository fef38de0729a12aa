#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "base/files.hpp"

namespace gpusonde::test {

// Compares with fixtures/NAME, which GPUSONDE_UPDATE_GOLDEN=1 rewrites.
inline void expect_golden(const std::string& name, const std::string& text) {
  const std::string path = SOURCE_DIR "/fixtures/" + name;
  if (getenv("GPUSONDE_UPDATE_GOLDEN") != nullptr) std::ofstream(path) << text;
  EXPECT_EQ(text, read_file(path, "the golden file", 1U << 20U)) << name;
}

}  // namespace gpusonde::test
