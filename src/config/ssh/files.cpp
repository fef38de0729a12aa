#include "config/ssh/files.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>

#include "base/account.hpp"
#include "base/child.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde::ssh_config {
namespace {

constexpr int kDeepestInclude = 16;
constexpr Seconds kTimeForSsh{10};

std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), GLOB_MARK, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  std::erase_if(paths, [](const std::string& path) { return path.ends_with('/'); });
  return paths;
}

// Whether a Match line has only criteria that are judged here.
bool is_simple_match(const std::vector<std::string>& words) {
  if (words.size() == 1) return lower_case(words[0]) == "all";
  for (size_t i = 0; i < words.size(); i += 2) {
    const std::string name = lower_case(words[i].substr(words[i].starts_with('!') ? 1 : 0));
    const bool is_simple =
        name == "host" || name == "originalhost" || name == "user" || name == "localuser";
    if (!is_simple || i + 1 == words.size()) return false;
  }
  return true;
}

std::string match_subject(const std::string& criterion, const Query& query, const Options& so_far) {
  if (criterion == "localuser") return local_user_name();
  if (criterion == "user") {
    const std::string user = query.user.empty() ? so_far.value("user") : query.user;
    return user.empty() ? local_user_name() : user;
  }
  std::string name = criterion == "host" ? so_far.value("hostname") : "";
  if (const size_t token = name.find("%h"); token != std::string::npos)
    name.replace(token, 2, query.host);
  return lower_case(name.empty() ? query.host : name);
}

bool match_holds(const std::vector<std::string>& words, const Query& query, const Options& so_far) {
  for (size_t i = 0; i + 1 < words.size(); i += 2) {
    const bool is_negated = words[i].starts_with('!');
    const std::string criterion = lower_case(words[i].substr(is_negated ? 1 : 0));
    const std::string patterns =
        criterion.ends_with("host") ? lower_case(words[i + 1]) : words[i + 1];
    if (matches_patterns(split(patterns, ","), match_subject(criterion, query, so_far)) ==
        is_negated) {
      return false;
    }
  }
  return true;
}

}  // namespace

void Options::add(const Directive& directive) {
  const std::string& keyword = directive.keyword;
  const bool adds_up = keyword == "identityfile" || keyword == "certificatefile";
  // Whichever of these two comes first shuts out the other.
  const bool is_proxy = keyword == "proxyjump" || keyword == "proxycommand";
  if (is_proxy && (find("proxyjump") != nullptr || find("proxycommand") != nullptr)) return;
  if (adds_up || find(keyword) == nullptr) directives_.push_back(directive);
}

const Directive* Options::find(std::string_view keyword) const {
  for (const Directive& directive : directives_) {
    if (directive.keyword == keyword) return &directive;
  }
  return nullptr;
}

std::string Options::value(std::string_view keyword) const {
  const Directive* directive = find(keyword);
  return directive == nullptr ? "" : directive->arguments.front();
}

Files::Files(std::string path) : path_(std::move(path)) {
  if (path_ == "none") return;
  const std::string users = home_directory() + "/.ssh";
  if (!path_.empty()) {
    read(path_, users, kAlways, 0);
    return;
  }
  if (::access((users + "/config").c_str(), R_OK) == 0) read(users + "/config", users, kAlways, 0);
  if (::access("/etc/ssh/ssh_config", R_OK) == 0)
    read("/etc/ssh/ssh_config", "/etc/ssh", kAlways, 0);
}

void Files::read(const std::string& path, const std::string& include_base, size_t parent,
                 int depth) {
  const std::string text = read_text_file(path, "the ssh configuration", limits::kConfigBytes);
  bytes_read_ += text.size() + path.size();
  if (depth > kDeepestInclude || bytes_read_ > limits::kConfigBytes) {
    throw UserError("The ssh configuration " + in_quotes(path) +
                    " includes itself, or passes the limit of 16 MiB. Correct its Include lines.");
  }
  start_block(parent);
  size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    const std::string place = "line " + std::to_string(++number) + " of " + path;
    Directive directive;
    try {
      directive = parse_directive(line);
    } catch (const UserError& error) {
      throw UserError("At " + printable(place, 300) + ", " + error.what() + ".");
    }
    if (directive.keyword.empty()) continue;
    const bool is_hard_match =
        directive.keyword == "match" && !is_simple_match(directive.arguments);
    // Whether these take tokens and variables depends on the release of OpenSSH.
    const bool has_tokens = (directive.keyword == "include" || directive.keyword == "user") &&
                            directive.rest.find_first_of("%$") != std::string::npos;
    if (reason_for_ssh_.empty() && (is_hard_match || has_tokens || !is_known(directive.keyword))) {
      reason_for_ssh_ = in_quotes(trimmed(line)) + " at " + printable(place, 300);
    }
    take(std::move(directive), include_base, parent, depth);
  }
}

void Files::take(Directive directive, const std::string& include_base, size_t parent, int depth) {
  if (directive.keyword == "host" || directive.keyword == "match") {
    conditions_.push_back({std::move(directive), parent});
    return start_block(conditions_.size() - 1);
  }
  if (directive.keyword != "include")
    return blocks_.back().directives.push_back(std::move(directive));
  const size_t current = blocks_.back().condition;
  for (const std::string& argument : directive.arguments) {
    std::string pattern = with_home_expanded(argument);
    if (!pattern.starts_with('/')) pattern.insert(0, include_base + "/");
    for (const std::string& file : files_matching(pattern))
      read(file, include_base, current, depth + 1);
  }
  start_block(current);
}

void Files::start_block(size_t condition) {
  const Directive& line = conditions_[condition].line;
  if (line.keyword == "host" && line.rest.find_first_of("*?!") == std::string::npos) {
    for (const std::string& name : line.arguments) blocks_by_name_.emplace(name, blocks_.size());
  } else {
    general_blocks_.push_back(blocks_.size());
  }
  blocks_.push_back({condition, {}});
}

bool Files::holds(size_t condition, const Query& query, const Options& so_far,
                  std::map<size_t, bool>& known) const {
  if (condition == kAlways) return true;
  if (const auto verdict = known.find(condition); verdict != known.end()) return verdict->second;
  const auto& [line, parent] = conditions_[condition];
  const bool verdict = holds(parent, query, so_far, known) &&
                       (line.keyword == "host" ? matches_patterns(line.arguments, query.host)
                                               : match_holds(line.arguments, query, so_far));
  return known[condition] = verdict;
}

Options Files::options_for(const Query& query) const {
  if (needs_ssh()) return ask_ssh(query);
  std::vector<size_t> candidates = general_blocks_;
  for (auto [one, end] = blocks_by_name_.equal_range(query.host); one != end; ++one) {
    candidates.push_back(one->second);
  }
  std::sort(candidates.begin(), candidates.end());
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  Options options;
  std::map<size_t, bool> known;
  for (const size_t position : candidates) {
    if (!holds(blocks_[position].condition, query, options, known)) continue;
    for (const Directive& directive : blocks_[position].directives) options.add(directive);
  }
  return options;
}

Options Files::ask_ssh(const Query& query) const {
  std::vector<std::string> command{"ssh", "-G", "-T"};
  if (!path_.empty()) command.insert(command.end(), {"-F", path_});
  if (!query.user.empty()) command.insert(command.end(), {"-l", query.user});
  if (query.port != 0) command.insert(command.end(), {"-p", std::to_string(query.port)});
  command.insert(command.end(), {"--", query.host});
  Child::Output output;
  try {
    output = Child(command).read_to_end(kTimeForSsh);
  } catch (const UserError& error) {
    output.err = error.what();
  }
  Options options;
  for (const std::string_view line : lines_of(output.out)) {
    // It prints values without quotes, and its own algorithms whether or not a file sets them.
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || trimmed(line.substr(space)).empty()) continue;
    Directive directive{
        std::string(line.substr(0, space)), std::string(line.substr(space + 1)), {}};
    const std::string& keyword = directive.keyword;
    if (keyword.ends_with("algorithms") || keyword == "ciphers" || keyword == "macs") continue;
    // It has put in the tokens of this one, so what is left must not be taken for more.
    for (size_t at = directive.rest.size(); keyword == "hostname" && at-- > 0;) {
      if (directive.rest[at] == '%') directive.rest.insert(at, "%");
    }
    directive.arguments = split(directive.rest, keyword.ends_with("knownhostsfile") ? " " : "\n");
    options.add(directive);
  }
  if (options.find("hostname") != nullptr) return options;
  throw UserError("Only ssh can judge " + reason_for_ssh_ + ", and 'ssh -G' failed: " +
                  printable(trimmed(output.err), 300) + " Correct the line, or use -F.");
}

}  // namespace gpusonde::ssh_config
