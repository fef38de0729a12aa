// A result divided among its cards and its host, for monitoring hosts that show each by itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/formats/statements.hpp"

namespace gpusonde {

struct Verdict {
  Level status = Level::kOk;  // By the rule of a result's status.
  Level held = Level::kOk;    // Of its alerts, stale or not.
  std::vector<Statement> statements;

  // 0, 1 or 2. Empty if it has no alert and could not be judged, which zero would call well.
  std::optional<int> level() const;
  // Those statements that raise its status, with their advice.
  std::string alerts() const;
};

struct Reading {
  const Collection* collection;
  const Output* output;
  CellView cell;
};

struct CardVerdict : Verdict {
  std::string uuid;             // A PCI address or index, for a lost card whose UUID is not known.
  std::string key;              // Short, and distinct on the host.
  std::optional<bool> present;  // Empty while the host cannot be looked at.
  std::string parent;           // Of a partition.
  std::string vendor;
  std::optional<double> index;
  std::vector<Reading> readings;
};

struct Verdicts {
  Verdict host;  // All that is about no one card.
  std::vector<CardVerdict> cards;
  std::string summary;
};

// It points into the result.
Verdicts verdicts_of(const Result& result);

// "memory_used" for "memory-used".
std::string field_name(std::string_view output);

// Bytes for MiB, and else as it is.
double in_bytes_if_memory(double value, const Output& output);

}  // namespace gpusonde
