// Finds the loaded cards that stand apart from the others of their job, or of their host.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/devices.hpp"

namespace gpusonde::fleet {

enum Reading : size_t { kClock, kPower, kTemperature, kReadingCount };

// Of one loaded card. A fleet has many, so an absent figure is NaN.
struct Sample {
  std::array<float, kReadingCount> readings;
  float utilization;
  float power_limit;
};

// What is usual among some cards.
struct Norm {
  struct OfReading {
    float median = 0;
    float spread = 0;  // As a standard deviation.
    size_t cards = 0;
    size_t cards_apart = 0;  // On the bad side.
  };
  std::array<OfReading, kReadingCount> readings;
  size_t cards = 0;
  float utilization = 0;
  float power_limit = 0;
  float power_at_full_clock = 0;
};

struct Straggler {
  const Device* card = nullptr;
  Level level = Level::kOk;
  double value = 0;
  std::string words;  // Both figures and the likely reason.
};

// Whether the card is at work, and its clock was not read.
bool hides_its_clock(const Device& card);

class Stragglers {
 public:
  // Replaces what is known of the host.
  void note(const std::string& host, const std::vector<Device>& devices);
  // After note() with the same devices. They are in the order of those.
  std::vector<Straggler> find(const std::vector<Device>& devices, const Watch& watch);

 private:
  struct Job {
    std::map<std::string, std::vector<Sample>> by_host;
    std::optional<Norm> norm;
    size_t changes = 0;  // Since the norm was worked out.
  };

  static const Norm& norm_of(Job& job);

  std::map<std::string, Job> jobs_;
  std::unordered_map<std::string, std::vector<std::map<std::string, Job>::iterator>> jobs_of_host_;
};

}  // namespace gpusonde::fleet
