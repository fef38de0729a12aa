#include "cli/extra_opts.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde::cli {
namespace {

constexpr const char* kDefaultSection = "check_gpusonde";
constexpr std::array kUsualFiles{"/usr/local/etc/monitoring-plugins/monitoring-plugins.ini",
                                 "/usr/local/etc/monitoring-plugins.ini",
                                 "/etc/monitoring-plugins/monitoring-plugins.ini",
                                 "/etc/monitoring-plugins.ini",
                                 "/etc/nagios/plugins.ini",
                                 "/usr/local/nagios/etc/plugins.ini",
                                 "/etc/nagios-plugins.ini"};

std::string default_ini_file() {
  if (std::string file = environment_variable("MP_CONFIG_FILE"); !file.empty()) return file;
  std::vector<std::string> files;
  for (const std::string& folder : split(environment_variable("NAGIOS_CONFIG_PATH"), ":")) {
    for (const char* name : {"/monitoring-plugins.ini", "/plugins.ini", "/nagios-plugins.ini"})
      files.push_back(folder + name);
  }
  files.insert(files.end(), kUsualFiles.begin(), kUsualFiles.end());
  for (const std::string& file : files) {
    if (::access(file.c_str(), F_OK) == 0) return file;
  }
  throw UserError(
      "--extra-opts found no /etc/monitoring-plugins.ini or the like. Name the file, as in "
      "--extra-opts=@FILE.");
}

std::string_view without_comment(std::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    const bool starts_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (starts_word && (line[at] == '#' || line[at] == ';')) return line.substr(0, at);
  }
  return line;
}

// In quotes, a value keeps its spaces, # and ;.
std::string value_in(std::string_view text, const std::string& origin) {
  const std::string_view value = trimmed(text);
  if (!value.starts_with('"') && !value.starts_with('\'')) {
    // The "=" stays in front, since "a=#1" has no comment.
    return std::string(trimmed(without_comment("=" + std::string(text)).substr(1)));
  }
  const size_t end = value.find(value.front(), 1);
  if (end == std::string_view::npos || !trimmed(without_comment(value.substr(end + 1))).empty()) {
    throw UserError("At " + origin +
                    ", the value starts with a quote but does not end with it. Put one pair of "
                    "quotes around the whole value, or none.");
  }
  return std::string(value.substr(1, end - 1));
}

std::vector<ExtraOption> options_at(const std::string& locator) {
  const size_t at = std::min(locator.find('@'), locator.size());
  const std::string file = at + 1 < locator.size() ? locator.substr(at + 1) : default_ini_file();
  return options_in_section(read_text_file(file, "the file of --extra-opts", limits::kConfigBytes),
                            at == 0 ? kDefaultSection : locator.substr(0, at), file);
}

}  // namespace

std::vector<ExtraOption> options_in_section(std::string_view ini, const std::string& section,
                                            const std::string& file) {
  std::vector<ExtraOption> options;
  std::vector<std::string> sections;
  size_t number = 0;
  for (const std::string_view whole_line : lines_of(ini)) {
    ++number;
    const std::string_view line = trimmed(without_comment(whole_line));
    if (line.empty()) continue;
    const auto origin = [&] { return "line " + std::to_string(number) + " of " + in_quotes(file); };
    if (line.front() == '[' && line.find(']') != std::string_view::npos) {
      sections.emplace_back(trimmed(line.substr(1, line.find(']') - 1)));
      continue;
    }
    if (sections.empty() || line.front() == '[')
      throw UserError("At " + origin() + " there must be a section, as [" + kDefaultSection + "].");
    if (sections.back() != section) continue;
    const size_t equals = std::min(line.find('='), line.size());
    const std::string key(trimmed(line.substr(0, equals)));
    const std::string_view rest =
        equals == line.size() ? "" : whole_line.substr(whole_line.find('=') + 1);
    options.push_back({(key.size() == 1 ? "-" : "--") + key, value_in(rest, origin()), origin()});
  }
  if (std::find(sections.begin(), sections.end(), section) != sections.end()) return options;
  throw UserError("There is no section " + in_quotes(section) + " in " + in_quotes(file) + "." +
                  suggestion(section, sections) + " Add it, or correct --extra-opts.");
}

std::vector<ExtraOption> take_extra_opts(std::vector<std::string>& arguments) {
  const std::string with_value = std::string(kExtraOptsFlag) + "=";
  std::vector<ExtraOption> options;
  std::vector<std::string> others;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string locator;
    if (arguments[i].starts_with(with_value)) {
      locator = arguments[i].substr(with_value.size());
    } else if (arguments[i] != kExtraOptsFlag) {
      others.push_back(arguments[i]);
      continue;
    } else if (i + 1 < arguments.size() && !arguments[i + 1].starts_with('-')) {
      locator = arguments[++i];
    }
    for (ExtraOption& option : options_at(locator)) options.push_back(std::move(option));
  }
  arguments = std::move(others);
  return options;
}

}  // namespace gpusonde::cli
