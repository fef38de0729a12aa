// The one table of the formats in which `check` and `collect` print results.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/probe_settings.hpp"

namespace gpusonde::cli {

struct ResultFormat {
  std::string_view name;
  std::string (*one)(const Result&, const Manifests&);
  // Null if `collect` does not have it.
  std::string (*many)(const Results&, const Manifests&) = nullptr;
  // For a host that reads only stdout. Null for one that shows stderr.
  std::string (*error)(std::string_view message) = nullptr;
  // The other hosts drop all that a program has printed if it exits with an error.
  bool exits_with_status = false;
  bool is_by_lines = false;  // Results can follow each other as they come.
};

// Null for an unknown name.
const ResultFormat* find_format(std::string_view name);

// These throw UserError for a name that the command does not have.
const ResultFormat& format_for_one(const std::string& name);
const ResultFormat& format_for_many(const std::string& name);

}  // namespace gpusonde::cli
