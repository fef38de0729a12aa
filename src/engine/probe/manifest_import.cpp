#include "engine/probe/manifest_import.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/probe/abi.hpp"
#include "engine/probe/conventions.hpp"
#include "remote/request.hpp"

namespace gpusonde {
namespace {

std::string text_of(const char* text) {
  return printable(abi::view(text), limits::kMessageBytes);
}

std::string name_from(const char* text, std::string_view role) {
  std::string name = text_of(text);
  if (name.empty()) throw UserError(std::string(role) + " has no name");
  const size_t at = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-");
  if (at != std::string::npos) {
    const bool is_capital = name[at] >= 'A' && name[at] <= 'Z';
    throw UserError(std::string(role) + " " + in_quotes(name) + " has " +
                    (is_capital ? in_quotes(name.substr(at, 1)) : wrong_character(name, "-")) +
                    " in its name, which may have only a-z, 0-9 and '-'");
  }
  return name;
}

Output import_output(const gpusonde_output& plain) {
  Output output{name_from(plain.name, "the output"),
                text_of(plain.label),
                text_of(plain.unit),
                static_cast<OutputKind>(abi::number_of(plain.kind)),
                text_of(plain.brief),
                text_of(plain.note)};
  if (output.kind > OutputKind::kInfo) {
    throw UserError("the output " + in_quotes(output.name) + " is of an unknown kind");
  }
  static_assert(kRoleCount == GPUSONDE_ROLE_LINK_COUNT + 1);
  // A role of a later release is no reason to refuse the output.
  if (abi::number_of(plain.role) < kRoleCount)
    output.role = static_cast<Role>(abi::number_of(plain.role));
  const bool is_setting = output.role == Role::kAccess || output.role == Role::kEccMode;
  output.is_essential = (plain.flags & GPUSONDE_OUTPUT_IS_ESSENTIAL) != 0 ||
                        (output.role != Role::kNone && !is_setting);
  output.tells_slowdown = (plain.flags & GPUSONDE_OUTPUT_TELLS_SLOWDOWN) != 0;
  if (output.label.empty()) output.label = output.name;
  return output;
}

Output rate_of(const Output& counter) {
  return {counter.name + "-rate",
          counter.label + ", each second",
          (counter.unit.empty() ? "1" : counter.unit) + "/s",
          OutputKind::kGauge,
          counter.brief.empty() ? "" : counter.brief + "_rate",
          ""};
}

Watch import_watch(const gpusonde_watch& plain, const Manifest& manifest) {
  Watch watch;
  watch.name = name_from(plain.name, "the watch");
  watch.title = text_of(plain.title);
  watch.kind = static_cast<WatchKind>(abi::number_of(plain.kind));
  watch.output = text_of(plain.output);
  watch.action = text_of(plain.action);
  watch.meaning = text_of(plain.meaning);
  watch.basis = text_of(plain.basis);
  watch.explains = split(text_of(plain.explains), ",");
  watch.drains_host = (plain.flags & GPUSONDE_DRAINS_HOST) != 0;
  watch.is_about_use = (plain.flags & GPUSONDE_IS_ABOUT_USE) != 0;
  watch.follows_load = (plain.flags & GPUSONDE_FOLLOWS_LOAD) != 0;
  watch.is_about_setting = (plain.flags & GPUSONDE_IS_ABOUT_SETTING) != 0;
  watch.rests_on_past = (plain.flags & GPUSONDE_RESTS_ON_PAST) != 0;
  const auto refuse = [&](const std::string& why) {
    return UserError("the watch " + in_quotes(watch.name) + " " + why);
  };
  if (watch.kind > WatchKind::kReported) throw refuse("is of an unknown kind");
  if (watch.kind != WatchKind::kReported && !manifest.index_of(watch.output)) {
    throw refuse("is on an output that is not declared");
  }
  const auto threshold = [&](const char* text) {
    const auto value = parse_threshold(abi::view(text), watch.kind == WatchKind::kBelow);
    if (text != nullptr && !value) throw refuse("has a threshold that is not a number");
    return value;
  };
  watch.rule.enabled = plain.enabled != 0;
  watch.rule.warning = threshold(plain.warning);
  watch.rule.critical = threshold(plain.critical);
  watch.rule.avoid = split(text_of(plain.avoid), ",");
  watch.rule.level =
      abi::number_of(plain.level) == GPUSONDE_LEVEL_CRITICAL ? Level::kCritical : Level::kWarning;
  watch.rule.runs = std::max(plain.runs, 1U);
  return watch;
}

Template import_template(const gpusonde_template& plain) {
  Template pattern{text_of(plain.id),
                   split(abi::view(plain.words), " "),
                   split(abi::view(plain.filter), " "),
                   split(abi::view(plain.search), ":"),
                   (plain.flags & GPUSONDE_TEMPLATE_FILES) != 0,
                   (plain.flags & GPUSONDE_TEMPLATE_MAY_HANG) != 0,
                   (plain.flags & GPUSONDE_TEMPLATE_SENSITIVE) != 0,
                   plain.last_lines,
                   text_of(plain.if_slow),
                   text_of(plain.hang_domain),
                   (plain.flags & GPUSONDE_TEMPLATE_ACTIVE) != 0};
  if (const std::string flaw = template_flaw(pattern); !flaw.empty()) {
    throw UserError("in the template " + in_quotes(pattern.id) + ", " + flaw);
  }
  return pattern;
}

void import_subject(const gpusonde_collector& plain, Manifest& manifest) {
  constexpr std::array kKinds{SubjectKind::kOther, SubjectKind::kOther,     SubjectKind::kHost,
                              SubjectKind::kGpu,   SubjectKind::kPartition, SubjectKind::kLink,
                              SubjectKind::kPort,  SubjectKind::kProcess,   SubjectKind::kDisk};
  const unsigned stated = abi::number_of(plain.subject);
  if (stated < kKinds.size()) manifest.subject = kKinds.at(stated);
  if (stated == GPUSONDE_SUBJECT_UNSTATED) apply_conventions(manifest);
  if (plain.vendor != nullptr) manifest.vendor = name_from(plain.vendor, "the vendor");
  manifest.selector = text_of(plain.selector);
  manifest.lists_devices = (plain.flags & GPUSONDE_LISTS_DEVICES) != 0;
  manifest.is_default = (plain.flags & GPUSONDE_IS_DEFAULT) != 0;
  manifest.is_default_in_views = (plain.flags & GPUSONDE_IS_DEFAULT_IN_VIEWS) != 0;
  manifest.is_default_in_server = (plain.flags & GPUSONDE_IS_DEFAULT_IN_SERVER) != 0;
  manifest.is_about_host = (plain.flags & GPUSONDE_IS_ABOUT_HOST) != 0;
  manifest.is_one_per_job = (plain.flags & GPUSONDE_ONE_PER_JOB) != 0;
  manifest.gives_way = (plain.flags & GPUSONDE_GIVES_WAY) != 0;
  if (manifest.lists_devices && (!manifest.is_of_devices() || manifest.vendor.empty() ||
                                 !is_made_of(manifest.selector, "_"))) {
    const std::string wrong = wrong_character(manifest.selector, "_");
    throw UserError("the collector " + in_quotes(manifest.name) +
                    " lists devices, so it needs the subject GPU or PARTITION, a vendor, and a "
                    "selector of letters, digits and '_'" +
                    (wrong.empty() ? "" : ", without " + wrong));
  }
  for (uint32_t column = 0; column < manifest.outputs.size(); ++column) {
    const Role role = manifest.outputs[column].role;
    if (role != Role::kNone && !manifest.index_of(role))
      manifest.columns_by_role.at(static_cast<size_t>(role)) = column;
  }
}

}  // namespace

Manifest import_manifest(const gpusonde_collector& collector) {
  Manifest manifest;
  manifest.name = name_from(collector.name, "the collector");
  if (collector.step == nullptr) {
    throw UserError("the collector " + in_quotes(manifest.name) + " has no step function");
  }
  manifest.title = text_of(collector.title);
  manifest.noun = collector.noun == nullptr ? "instance" : text_of(collector.noun);
  manifest.interval_seconds = collector.interval_seconds;
  manifest.memo_version = collector.memo_version;
  manifest.needs = split(text_of(collector.needs), ",");
  for (const auto& output : abi::copies_of(collector.outputs, collector.output_count)) {
    manifest.outputs.push_back(import_output(output));
    if (manifest.outputs.back().kind == OutputKind::kCounter) {
      manifest.rates.push_back({rate_of(manifest.outputs.back()), manifest.outputs.size() - 1});
    }
  }
  import_subject(collector, manifest);
  for (const auto& watch : abi::copies_of(collector.watches, collector.watch_count)) {
    manifest.watches.push_back(import_watch(watch, manifest));
  }
  for (const auto& setting : abi::copies_of(collector.settings, collector.setting_count)) {
    manifest.settings.push_back({name_from(setting.name, "the setting"), text_of(setting.type),
                                 text_of(setting.fallback), text_of(setting.help)});
  }
  for (const auto& pattern : abi::copies_of(collector.templates, collector.template_count)) {
    manifest.templates.push_back(import_template(pattern));
  }
  return manifest;
}

}  // namespace gpusonde
