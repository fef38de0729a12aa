// A result as people think of it: cards, who is on them, and whether they can be used.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

using Results = std::vector<const Result*>;

struct Holder {
  std::string user;  // "?" if it is hidden.
  std::string program;
  std::string job;  // "812", "pod:UID" or "container:ID".
  double memory_mib = 0;
  std::optional<double> age_seconds;
};

enum class CardState {
  kFree,
  kBusy,
  kIdle,  // Held by a process, and doing nothing.
  kSick,
  kUnknown,  // MIG, not checked in full, or on a host that is to be drained.
};

std::string_view name_of(CardState state);

struct Card {
  const Result* result = nullptr;
  std::string uuid;
  std::optional<double> index;
  std::string model;
  std::optional<double> utilization;
  std::optional<double> memory_used_mib;
  std::optional<double> memory_total_mib;
  std::optional<double> temperature;
  std::optional<double> power;
  std::vector<Holder> holders;
  CardState state = CardState::kUnknown;
  bool may_be_free = true;
  Level level = Level::kOk;
  std::string watch;  // Its gravest alert's.

  bool is_idle() const;
  // "free", "busy", "idle", "unknown", or the alert's watch.
  std::string state_word() const;
  std::string users() const;
};

// "RTX 4090" for "NVIDIA GeForce RTX 4090".
std::string short_model(std::string_view name);

// Those with a record, then those that only an alert tells of.
std::vector<Card> cards_of(const Result& result);

}  // namespace gpusonde
