// For C++ collectors: the parts of a manifest, with their sizes filled in.
#pragma once

#include <gpusonde/collector.h>

#include <array>
#include <span>

namespace gpusonde::plugin {

constexpr gpusonde_output output(const char* name, const char* label, const char* unit,
                                 gpusonde_output_kind kind, const char* brief,
                                 const char* note = nullptr) {
  return {sizeof(gpusonde_output), name, label, unit, kind, brief, note, GPUSONDE_ROLE_NONE, 0};
}

constexpr gpusonde_output with_role(gpusonde_role role, gpusonde_output plain) {
  plain.role = role;
  return plain;
}

constexpr gpusonde_output essential(gpusonde_output plain) {
  plain.flags |= GPUSONDE_OUTPUT_IS_ESSENTIAL;
  return plain;
}

// The `output` of each row of a table.
template <typename Row, size_t Count>
constexpr std::array<gpusonde_output, Count> outputs_of(const std::array<Row, Count>& rows) {
  std::array<gpusonde_output, Count> outputs{};
  for (size_t i = 0; i < Count; ++i) outputs.at(i) = rows.at(i).output;
  return outputs;
}

// gpusonde_watch, with defaults.
struct Watch {
  const char* name = nullptr;
  const char* title = nullptr;
  gpusonde_watch_kind kind = GPUSONDE_WATCH_REPORTED;
  const char* output = nullptr;
  bool enabled = true;
  const char* warning = nullptr;
  const char* critical = nullptr;
  const char* avoid = nullptr;
  gpusonde_level level = GPUSONDE_LEVEL_WARNING;
  unsigned runs = 1;
  const char* meaning = nullptr;
  const char* basis = nullptr;
  const char* action = nullptr;
  const char* explains = nullptr;
  bool drains_host = false;
  bool is_about_use = false;
  bool rests_on_past = false;
  bool follows_load = false;
  bool is_about_setting = false;
};

constexpr gpusonde_watch watch(const Watch& w) {
  return {sizeof(gpusonde_watch),
          w.name,
          w.title,
          w.kind,
          w.output,
          w.enabled ? 1 : 0,
          w.warning,
          w.critical,
          w.avoid,
          w.level,
          w.runs,
          w.action,
          w.meaning,
          w.basis,
          w.explains,
          (w.drains_host ? uint64_t{GPUSONDE_DRAINS_HOST} : 0) |
              (w.is_about_use ? uint64_t{GPUSONDE_IS_ABOUT_USE} : 0) |
              (w.rests_on_past ? uint64_t{GPUSONDE_RESTS_ON_PAST} : 0) |
              (w.follows_load ? uint64_t{GPUSONDE_FOLLOWS_LOAD} : 0) |
              (w.is_about_setting ? uint64_t{GPUSONDE_IS_ABOUT_SETTING} : 0)};
}

constexpr gpusonde_setting setting(const char* name, const char* type, const char* fallback,
                                   const char* help) {
  return {sizeof(gpusonde_setting), name, type, fallback, help};
}

constexpr gpusonde_template program(const char* id, const char* words, const char* filter = nullptr,
                                    unsigned flags = 0, unsigned last_lines = 0) {
  return {
      sizeof(gpusonde_template), id, words, filter, nullptr, flags, last_lines, nullptr, nullptr};
}

constexpr gpusonde_template files(const char* id, const char* paths, const char* filter = nullptr,
                                  unsigned flags = 0) {
  return program(id, paths, filter, GPUSONDE_TEMPLATE_FILES | flags);
}

// gpusonde_collector, with defaults. The spans must live as long as the module.
struct Collector {
  const char* name = nullptr;
  const char* title = nullptr;
  const char* noun = nullptr;
  unsigned memo_version = 1;
  const char* needs = nullptr;
  std::span<const gpusonde_output> outputs = {};
  std::span<const gpusonde_watch> watches = {};
  std::span<const gpusonde_setting> settings = {};
  std::span<const gpusonde_template> templates = {};
  void (*step)(const gpusonde_step*) = nullptr;
  int (*forget)(const gpusonde_step*, const char*) = nullptr;
  gpusonde_subject subject = GPUSONDE_SUBJECT_UNSTATED;
  unsigned flags = 0;
  const char* vendor = nullptr;
  const char* selector = nullptr;
  uint64_t interval_seconds = 0;
};

constexpr gpusonde_collector collector(const Collector& c) {
  return {sizeof(gpusonde_collector),
          c.name,
          c.title,
          c.noun,
          c.memo_version,
          c.needs,
          c.outputs.data(),
          c.outputs.size(),
          c.watches.data(),
          c.watches.size(),
          c.settings.data(),
          c.settings.size(),
          c.templates.data(),
          c.templates.size(),
          c.step,
          c.forget,
          c.subject,
          c.flags,
          c.vendor,
          c.selector,
          c.interval_seconds};
}

}  // namespace gpusonde::plugin
