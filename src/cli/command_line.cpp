#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/extra_opts.hpp"
#include "config/value.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde::cli {
namespace {

// The Monitoring Plugins ask for help within 80 columns.
constexpr size_t kWidth = 79;
constexpr size_t kHelpColumn = 28;

bool is_positional(const Flag& flag) {
  return !flag.names.starts_with('-');
}

std::string help_line(const Flag& flag) {
  std::string head = "  " + (is_positional(flag) ? "" : joined(split(flag.names, ","), ", ") + " ");
  head += flag.value;
  head += head.size() + 2 > kHelpColumn ? "\n" + std::string(kHelpColumn, ' ')
                                        : std::string(kHelpColumn - head.size(), ' ');
  const std::string filler(kHelpColumn - 1, '.');
  return head + wrapped(filler + " " + flag.help, kWidth, kHelpColumn).substr(kHelpColumn) + "\n";
}

std::string help_of(const Command& command, const std::vector<Flag>& flags, const std::string& name,
                    const std::string& summary) {
  std::string usage = "Usage: " + name + " [OPTIONS]";
  std::string lines;
  for (const Flag& flag : flags) {
    if (is_positional(flag)) usage += " " + flag.value;
    lines += help_line(flag);
  }
  return summary + ".\n\n" + usage + "\n\n" + lines +
         help_line({"-h,--help", "", "Print this help", {}}) + "\nExamples:\n" + command.examples();
}

[[noreturn]] void refuse_extra(const std::string& extra, const std::vector<Flag>& flags,
                               const std::string& name, const std::string& origin,
                               bool has_host = false) {
  std::vector<std::string> known;
  for (const Flag& flag : flags) {
    for (std::string& one : split(flag.names, ",")) {
      if (one.starts_with("--")) known.push_back(std::move(one));
    }
  }
  // What follows an equals sign may be a secret.
  const std::string typed = extra.substr(0, extra.find('='));
  const bool is_option = typed.starts_with('-');
  std::string hint = typed.starts_with("--") ? suggestion(typed, known) : "";
  if (typed == "--user" && std::ranges::count(known, "--user-name") > 0)
    hint = " Did you mean '--user-name'?";
  if (!is_option && std::find(known.begin(), known.end(), "--hostname") != known.end())
    hint = has_host ? " Each option takes one value. For several hosts, use 'gpusonde status'."
                    : " If that is the host, write " + in_quotes("-H " + typed) + ".";
  throw UserError((is_option ? "There is no option " : "Unexpected argument ") + in_quotes(typed) +
                  (origin.empty() ? "" : " (from " + origin + ")") + "." + hint + " See '" + name +
                  " --help'.");
}

void give_values(const Flag& flag, const std::vector<Setting>& given) {
  if (flag.take_settings) return flag.take_settings(given);
  std::vector<std::string> values;
  values.reserve(given.size());
  for (const Setting& one : given) values.push_back(one.value);
  flag.take(values);
}

void apply_extra_opts(const std::vector<ExtraOption>& options, const std::vector<Flag>& flags,
                      const std::string& name) {
  std::vector<std::vector<Setting>> values(flags.size());
  for (const ExtraOption& option : options) {
    const auto flag = std::find_if(flags.begin(), flags.end(), [&](const Flag& one) {
      const std::vector<std::string> names = split(one.names, ",");
      return one.names != kExtraOptsFlag &&
             std::find(names.begin(), names.end(), option.flag) != names.end();
    });
    if (flag == flags.end()) refuse_extra(option.flag, flags, name, option.origin);
    const Setting setting{option.value, option.origin};
    if (!flag->value.empty() || option.value.empty() || Value(option.flag, setting).boolean())
      values[static_cast<size_t>(flag - flags.begin())].push_back(setting);
  }
  for (size_t i = 0; i < flags.size(); ++i) {
    try {
      if (!values[i].empty()) give_values(flags[i], values[i]);
    } catch (const UserError& error) {
      if (flags[i].take_settings) throw;
      throw UserError("At " + values[i].back().origin + ": " + error.what());
    }
  }
}

bool is_verbatim(const Flag& flag) {
  return flag.value.starts_with("-- ");
}

// CLI11 would split a word such as "[a,b]", so it never sees those after "--".
void take_verbatim_words(const std::vector<Flag>& flags, std::vector<std::string>& arguments) {
  const auto flag = std::ranges::find_if(flags, is_verbatim);
  const auto dashes = std::ranges::find(arguments, "--");
  if (flag == flags.end() || dashes == arguments.end()) return;
  flag->take({dashes + 1, arguments.end()});
  arguments.erase(dashes, arguments.end());
}

}  // namespace

std::optional<std::string> parse_arguments(Command& command, const std::string& name,
                                           const std::string& summary,
                                           std::vector<std::string> arguments) {
  const std::vector<Flag> flags = command.flags();
  const auto is_extra_opts = [](const Flag& flag) { return flag.names == kExtraOptsFlag; };
  // First, so that the command line wins.
  if (std::any_of(flags.begin(), flags.end(), is_extra_opts))
    apply_extra_opts(take_extra_opts(arguments), flags, name);
  take_verbatim_words(flags, arguments);
  CLI::App parser;
  parser.allow_extras();
  std::vector<CLI::Option*> options;
  for (const Flag& flag : flags) {
    // CLI11 2.4 takes the positional "host" for a second --host.
    const std::string names = is_positional(flag) ? upper_case(flag.names) : flag.names;
    CLI::Option* option = flag.value.empty() ? parser.add_flag(names) : parser.add_option(names);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (is_positional(flag)) option->expected(1, -1)->allow_extra_args();
    options.push_back(option);
  }
  try {
    std::reverse(arguments.begin(), arguments.end());
    parser.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return help_of(command, flags, name, summary);
  } catch (const CLI::ParseError& error) {
    throw UserError(std::string(error.what()) + ". See '" + name + " --help'.");
  }
  for (const std::string& extra : parser.remaining()) {
    const CLI::Option* host = parser.get_option_no_throw("--hostname");
    if (extra != "--") refuse_extra(extra, flags, name, "", host != nullptr && host->count() > 0);
  }
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string origin = flags[i].names.substr(0, flags[i].names.find(','));
    std::vector<Setting> given;
    for (const std::string& value : options[i]->results()) given.push_back({value, origin});
    if (!given.empty() && is_verbatim(flags[i]))
      throw UserError("Put -- before the command, so that its options stay its own.");
    if (!given.empty()) give_values(flags[i], given);
  }
  return std::nullopt;
}

}  // namespace gpusonde::cli
