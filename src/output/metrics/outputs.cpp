// A family for each output of a collector, named from its manifest.
#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "output/metrics/catalog.hpp"

namespace gpusonde::metrics {
namespace {

struct BaseUnit {
  std::string_view unit;
  std::string_view suffix;
  double factor;
};

constexpr std::array<BaseUnit, 9> kBaseUnits{{
    {"%", "_ratio", 0.01},
    {"MiB", "_bytes", 1048576},
    {"B", "_bytes", 1},
    {"°C", "_celsius", 1},
    {"W", "_watts", 1},
    {"s", "_seconds", 1},
    {"MHz", "_hertz", 1e6},
    {"GB/s", "_bytes_per_second", 1e9},
    {"Gb/s", "_bytes_per_second", 1.25e8},
}};

BaseUnit base_unit_of(const Output& output) {
  const auto* found = std::find_if(kBaseUnits.begin(), kBaseUnits.end(),
                                   [&](const BaseUnit& one) { return one.unit == output.unit; });
  return found == kBaseUnits.end() ? BaseUnit{"", "", 1} : *found;
}

Family family_of(const std::string& prefix, const Output& output) {
  std::string name = output.name;
  if (name.ends_with("-percent")) name.resize(name.rfind('-'));
  const bool is_counter = output.kind == OutputKind::kCounter;
  const std::string help = output.label + (output.kind == OutputKind::kState
                                               ? ": 1 or 0, or 1 for the state that its label names"
                                               : "");
  return {label_name("gpusonde_" + prefix + "_" + name) + std::string(base_unit_of(output).suffix) +
              (is_counter ? "_total" : ""),
          help, is_counter};
}

// Which labels name a record of one collector.
struct Naming {
  explicit Naming(const Manifest& manifest) : is_gpu(manifest.is_of_devices()) {
    for (size_t i = 0; i < manifest.outputs.size() && !is_gpu; ++i) {
      // Those that are short enough for a table, and are not measurements.
      const Output& output = manifest.outputs[i];
      const bool is_taken = output.name == "host" || output.name == "id" || output.name == "uuid" ||
                            output.name == "state";
      if (output.kind != OutputKind::kInfo || output.brief.empty() || !output.unit.empty() ||
          is_taken)
        continue;
      // Prometheus has a label "job" of its own.
      descriptions.emplace_back(i, output.name == "job" ? "hpc_job" : label_name(output.name));
    }
  }

  void write(const Record& record, Lines& lines) const {
    std::string_view id = record.id();
    if (is_gpu) return lines.label({"uuid", id});
    const std::string_view parent = record.parent();
    lines.label({"uuid", parent});
    if (!parent.empty() && id.starts_with(parent) && id.substr(parent.size()).starts_with('/'))
      id.remove_prefix(parent.size() + 1);
    lines.label({"id", id});
    for (const auto& [column, name] : descriptions)
      lines.label({name, format_cell(record.column(column))});
  }

  bool is_gpu;
  std::vector<std::pair<size_t, std::string>> descriptions;
};

class OutputWriter {
 public:
  OutputWriter(const Manifest& manifest, size_t column, Detail detail)
      : manifest_(&manifest),
        column_(column),
        is_state_(manifest.outputs[column].kind == OutputKind::kState),
        factor_(base_unit_of(manifest.outputs[column]).factor),
        is_left_out_(detail == Detail::kBrief && !manifest.outputs[column].is_essential),
        is_summed_(detail == Detail::kBrief && manifest.subject == SubjectKind::kLink),
        naming_(manifest) {}

  const Manifest& manifest() const { return *manifest_; }

  void write(const Result& result, Lines& lines) const {
    if (is_left_out_) return;
    for (const Collection& collection : result.collections) {
      if (collection.manifest != manifest_) continue;
      if (is_summed_) return write_sums(result.host, collection, lines);
      for (const Record& record : collection.records) {
        const auto sample = sample_of(record);
        if (!sample) continue;
        lines.open();
        lines.label({"host", result.host});
        naming_.write(record, lines);
        lines.label({"state", sample->state});
        lines.close(sample->value);
      }
    }
  }

 private:
  struct Sample {
    double value;
    std::string state;
  };

  std::optional<Sample> sample_of(const Record& record) const {
    const CellView cell = record.column(column_);
    if (!is_state_) {
      const auto number = number_in(cell);
      return number ? std::optional(Sample{*number * factor_, ""}) : std::nullopt;
    }
    if (!has_value(cell)) return std::nullopt;
    // With a label for "no", the plain rule `metric == 1` would fire for every healthy card.
    const std::string_view word = text_in(cell);
    if (word == "yes" || (word == "active" && naming_.is_gpu)) return Sample{1, ""};
    if (word == "no" || word == "not-active") return Sample{0, ""};
    return Sample{1, format_cell(cell)};
  }

  void write_sums(const std::string& host, const Collection& links, Lines& lines) const {
    std::map<std::pair<std::string_view, std::string>, double> sums;
    for (const Record& record : links.records) {
      if (const auto sample = sample_of(record))
        sums[{record.parent(), sample->state}] += sample->value;
    }
    for (const auto& [names, sum] : sums)
      lines.add({{"host", host}, {"uuid", names.first}, {"state", names.second}}, sum);
  }

  const Manifest* manifest_;
  size_t column_;
  bool is_state_;
  double factor_;
  bool is_left_out_;
  bool is_summed_;
  Naming naming_;
};

// Vendors can share a family, since no two of them tell of one device.
bool can_share(const std::vector<OutputWriter>& writers, const Manifest& other) {
  return std::all_of(writers.begin(), writers.end(), [&](const OutputWriter& one) {
    const std::string& vendor = one.manifest().vendor;
    return !vendor.empty() && !other.vendor.empty() && vendor != other.vendor;
  });
}

}  // namespace

void add_output_families(const std::vector<const Manifest*>& manifests, Detail detail,
                         Catalog& catalog) {
  // Null for a family that is not of an output.
  std::map<std::string, std::shared_ptr<std::vector<OutputWriter>>> writers_by_name;
  for (const HostFamily& taken : catalog) writers_by_name[taken.family.name] = nullptr;
  const auto add = [&](const std::string& prefix, const Manifest& manifest, size_t column) {
    const Output& output = manifest.outputs[column];
    const Family family = family_of(prefix, output);
    const auto [entry, is_new] = writers_by_name.try_emplace(family.name);
    auto& writers = entry->second;
    if (!is_new && (!writers || !can_share(*writers, manifest))) return false;
    if (is_new) {
      writers = std::make_shared<std::vector<OutputWriter>>();
      catalog.push_back({family, [writers](const HostView& view, Lines& lines) {
                           for (const OutputWriter& one : *writers) one.write(*view.result, lines);
                         }});
    }
    writers->emplace_back(manifest, column, detail);
    return true;
  };
  for (const Manifest* manifest : manifests) {
    for (size_t column = 0; column < manifest->outputs.size(); ++column) {
      if (manifest->outputs[column].kind == OutputKind::kInfo) continue;
      // A repeated series would spoil the whole scrape, so a name that is taken is not used again.
      if (!manifest->is_of_devices() || !add("gpu", *manifest, column))
        add(manifest->name, *manifest, column);
    }
  }
}

}  // namespace gpusonde::metrics
