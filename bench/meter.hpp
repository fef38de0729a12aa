// Prints what sweeps cost this process, one "NAME VALUE" a line.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <iostream>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gpusonde::bench {

inline constexpr size_t kWarmSweeps = 21;

// With BENCH_IN_TURNS set, each sweep waits for a line, so that two programs can take turns.
inline void await_turn() {
  if (std::getenv("BENCH_IN_TURNS") == nullptr) return;
  std::cout << "waiting" << std::endl;
  std::string line;
  std::getline(std::cin, line);
}

// Prints the medians.
inline void measure(const char* name, size_t times, const std::function<void()>& sweep) {
  std::vector<double> wall;
  std::vector<double> cpu;
  for (size_t i = 0; i < times; ++i) {
    await_turn();
    const auto started = std::chrono::steady_clock::now();
    const std::clock_t used = std::clock();
    sweep();
    cpu.push_back(static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC);
    wall.push_back(Seconds(std::chrono::steady_clock::now() - started).count());
  }
  std::sort(wall.begin(), wall.end());
  std::sort(cpu.begin(), cpu.end());
  fmt::print("{0}_wall {1}\n{0}_cpu {2}\n", name, wall[times / 2], cpu[times / 2]);
}

inline void print_peak_memory(const char* name) {
  const std::string status = read_file("/proc/self/status", "the file", 65536);
  const std::string kibibytes = split(status.substr(status.find("VmHWM:")), " \t\n").at(1);
  fmt::print("{}_mb {}\n", name, parse_number(kibibytes).value_or(0) * 1024 / 1e6);
}

}  // namespace gpusonde::bench
