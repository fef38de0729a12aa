#include "mig/reading.hpp"

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::mig {
namespace {

using Cards = std::map<std::string_view, Partitions>;

constexpr unsigned kMostPartitions = 64;
constexpr size_t kMostPids = 256;

std::string_view uuid_in(std::string_view line) {
  std::string_view rest = after(line, "(UUID: ");
  return take_until(rest, ')');
}

// Before driver 470 it is MIG-GPU-UUID/GI/CI.
bool is_partition_id(std::string_view id) {
  return id.starts_with("MIG-") && id.size() <= 64 &&
         id.find_first_not_of("MIGPU-/0123456789abcdef") == std::string_view::npos;
}

// "  MIG 1g.10gb     Device  0: (UUID: MIG-...)", under the line of its card.
Cards read_list(std::string_view list) {
  Cards cards;
  Partitions* card = nullptr;
  std::set<std::string_view> seen;
  while (!list.empty() && cards.size() < kMostGpus) {
    std::string_view line = take_until(list, '\n');
    const std::string_view uuid = uuid_in(line);
    if (take_word(line) != "MIG") {
      card = smi::is_uuid(uuid) ? &cards[uuid] : nullptr;
      continue;
    }
    const std::string_view profile = take_word(line).substr(0, 40);
    line = after(line, "Device");
    const unsigned number = parse<unsigned>(take_until(line, ':')).value_or(kMostPartitions);
    if (card == nullptr || number >= kMostPartitions || !is_partition_id(uuid) ||
        !seen.insert(uuid).second)
      continue;
    (*card)[number].uuid = uuid;
    (*card)[number].profile = profile;
  }
  return cards;
}

// One card's part of the report, whose nesting shows only in its indentation.
class SectionReader {
 public:
  void add(size_t indent, std::string_view name, std::string_view value) {
    if (indent <= kHeadingIndent) return add_heading(name, value);
    if (has_processes_) return add_process_line(name, value);
    if (!is_in_device_) return;
    if (name == "Index") return begin_partition(value);
    if (partition_ == nullptr) return;
    if (name == "GPU Instance ID") partition_->gpu_instance = parse<unsigned>(value);
    if (name == "Compute Instance ID") partition_->compute_instance = parse<unsigned>(value);
    if (indent <= 2 * kHeadingIndent) is_in_memory_ = contains(name, "FB Memory");
    if (is_in_memory_ && name == "Total") partition_->total_mib = parse<unsigned>(take_word(value));
    if (is_in_memory_ && name == "Used") partition_->used_mib = parse<unsigned>(take_word(value));
  }

  std::string_view uuid;
  Partitions partitions;

 private:
  static constexpr size_t kHeadingIndent = 4;

  // A process's name can hold any text, so nothing after the first one is taken for a heading.
  void add_heading(std::string_view name, std::string_view value) {
    if (has_processes_) return;
    has_processes_ = name == "Processes";
    is_in_device_ = name == "MIG Device";
    partition_ = nullptr;
    if (name == "GPU UUID") uuid = value;
  }

  void begin_partition(std::string_view value) {
    const unsigned number = parse<unsigned>(value).value_or(kMostPartitions);
    partition_ = number < kMostPartitions ? &partitions[number] : nullptr;
  }

  void add_process_line(std::string_view name, std::string_view value) {
    if (name == "GPU instance ID") gpu_instance_ = parse<unsigned>(value);
    if (name == "Compute instance ID") compute_instance_ = parse<unsigned>(value);
    const auto pid = name == "Process ID" ? parse<unsigned>(value) : std::nullopt;
    if (!pid || !gpu_instance_) return;
    for (auto& [number, one] : partitions) {
      if (one.gpu_instance == gpu_instance_ && one.compute_instance == compute_instance_ &&
          one.pids.size() < kMostPids)
        one.pids.insert(*pid);
    }
  }

  Partition* partition_ = nullptr;
  bool is_in_device_ = false;
  bool is_in_memory_ = false;
  bool has_processes_ = false;
  std::optional<unsigned> gpu_instance_;
  std::optional<unsigned> compute_instance_;
};

Cards read_report(std::string_view report) {
  Cards cards;
  SectionReader section;
  // The first section of a card counts, for the same reason.
  const auto end_section = [&] {
    if (smi::is_uuid(section.uuid)) cards.try_emplace(section.uuid, std::move(section.partitions));
    section = {};
  };
  while (!report.empty() && cards.size() < kMostGpus) {
    const size_t indent = report.find_first_not_of(' ');
    std::string_view line = take_until(report, '\n');
    if (indent == 0 && line.starts_with("GPU ")) end_section();
    const std::string_view name = take_until(line, ':');
    if (!name.empty()) section.add(indent, name, trimmed(line));
  }
  end_section();
  return cards;
}

}  // namespace

Cards read_partitions(std::string_view list, std::string_view report) {
  const Cards listed = read_list(list);
  Cards cards;
  for (auto& [uuid, partitions] : read_report(report)) {
    const auto named = listed.find(uuid);
    if (named == listed.end()) continue;
    for (const auto& [number, one] : named->second) {
      partitions[number].uuid = one.uuid;
      partitions[number].profile = one.profile;
    }
    cards[uuid] = std::move(partitions);
  }
  return cards;
}

}  // namespace nvidia::mig
