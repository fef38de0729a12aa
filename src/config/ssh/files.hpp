// The user's ssh configuration, read once and then asked about any number of hosts.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/time.hpp"
#include "config/ssh/directives.hpp"

namespace gpusonde::ssh_config {

// What is given on the command line, where it wins over the files.
struct Query {
  std::string host;
  std::string user;
  unsigned port = 0;
};

// The directives that apply to one host, in order.
class Options {
 public:
  void add(const Directive& directive);

  // The first one given counts.
  const Directive* find(std::string_view keyword) const;
  std::string value(std::string_view keyword) const;
  const std::vector<Directive>& all() const { return directives_; }

 private:
  std::vector<Directive> directives_;
};

// Everything here throws UserError.
class Files {
 public:
  // `path` is as for ssh -F: empty for the user's and the system's files, or "none".
  explicit Files(std::string path);

  // If the files use what only ssh can judge, such as Match exec, this runs `ssh -G`.
  Options options_for(const Query& query) const;
  bool needs_ssh() const { return !reason_for_ssh_.empty(); }

 private:
  static constexpr size_t kAlways = 0;

  // A Host or Match line, inside the one whose Include it came from.
  struct Condition {
    Directive line;
    size_t parent = kAlways;
  };
  struct Block {
    size_t condition;
    std::vector<Directive> directives;
  };

  void read(const std::string& path, const std::string& include_base, size_t parent, int depth);
  void take(Directive directive, const std::string& include_base, size_t parent, int depth);
  void start_block(size_t condition);
  bool holds(size_t condition, const Query& query, const Options& so_far,
             std::map<size_t, bool>& known) const;
  Options ask_ssh(const Query& query) const;

  std::string path_;
  std::string reason_for_ssh_;
  size_t bytes_read_ = 0;
  std::vector<Condition> conditions_{1};
  std::vector<Block> blocks_;
  // So that a file with a block for each of many hosts costs no more for each.
  std::unordered_multimap<std::string, size_t> blocks_by_name_;
  std::vector<size_t> general_blocks_;
};

}  // namespace gpusonde::ssh_config
