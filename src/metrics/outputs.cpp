// A family for each output of a collector, named from its manifest.
#include <algorithm>
#include <array>

#include "metrics/catalog.hpp"
#include "model/text.hpp"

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

Family family_of(const Manifest& manifest, const Output& output) {
  std::string name = output.name;
  if (name.ends_with("-percent")) name.resize(name.rfind('-'));
  const bool is_counter = output.kind == OutputKind::kCounter;
  const std::string help = output.label + (output.kind == OutputKind::kState
                                               ? ": 1 or 0, or 1 for the state that its label names"
                                               : "");
  return {label_name("gpusonde_" + (manifest.is_of_cards() ? "gpu" : manifest.name) + "_" + name) +
              std::string(base_unit_of(output).suffix) + (is_counter ? "_total" : ""),
          help, is_counter};
}

// Which labels name a record of one collector.
struct Naming {
  explicit Naming(const Manifest& manifest)
      : is_gpu(manifest.is_of_cards()), gpu_column(manifest.index_of("gpu")) {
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
    std::string_view id = record.instance;
    if (is_gpu) return lines.label({"uuid", id});
    if (const auto* uuid =
            gpu_column ? std::get_if<std::string>(&record.cells[*gpu_column]) : nullptr) {
      lines.label({"uuid", *uuid});
      if (id.starts_with(*uuid + "/")) id.remove_prefix(uuid->size() + 1);
    }
    lines.label({"id", id});
    for (const auto& [column, name] : descriptions)
      lines.label({name, format_cell(record.cells[column])});
  }

  bool is_gpu;
  std::optional<size_t> gpu_column;
  std::vector<std::pair<size_t, std::string>> descriptions;
};

struct OutputWriter {
  void operator()(const HostView& view, Lines& lines) const {
    for (const Collection& collection : view.result->collections) {
      if (collection.manifest != manifest) continue;
      for (const Record& record : collection.records) write(view.result->host, record, lines);
    }
  }

  void write(const std::string& host, const Record& record, Lines& lines) const {
    const Cell& cell = record.cells[column];
    const auto* number = std::get_if<double>(&cell);
    if (is_state ? !has_value(cell) : number == nullptr) return;
    lines.open();
    lines.label({"host", host});
    naming.write(record, lines);
    if (!is_state) return lines.close(*number * factor);
    // With a label for "no", the plain rule `metric == 1` would fire for every healthy card.
    const std::string word = format_cell(cell);
    const bool is_yes = word == "yes" || (word == "active" && naming.is_gpu);
    const bool is_no = word == "no" || word == "not-active";
    if (!is_yes && !is_no) lines.label({"state", word});
    lines.close(is_no ? 0 : 1);
  }

  const Manifest* manifest;
  size_t column;
  bool is_state;
  double factor;
  Naming naming;
};

}  // namespace

void add_output_families(const Manifest& manifest, Catalog& catalog) {
  for (size_t column = 0; column < manifest.outputs.size(); ++column) {
    const Output& output = manifest.outputs[column];
    if (output.kind == OutputKind::kInfo) continue;
    catalog.push_back({family_of(manifest, output),
                       OutputWriter{&manifest, column, output.kind == OutputKind::kState,
                                    base_unit_of(output).factor, Naming(manifest)}});
  }
}

}  // namespace gpusonde::metrics
