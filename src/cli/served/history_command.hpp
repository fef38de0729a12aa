// What the commands that read a server's history share. They work whether or not it is running.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"
#include "server/store/queries.hpp"

namespace gpusonde::cli {

inline constexpr Seconds kWeek{7 * 86400};

class HistoryCommand : public AskingCommand {
 protected:
  using Ask = std::function<void(store::Database&, const store::Question&, Sheet&)>;

  // A flag for that parameter of the API.
  Flag question(const std::string& key, std::string value, std::string help,
                const std::string& flag = "");
  // `from` is the default of --from, in words.
  std::vector<Flag> range_flags(const std::string& from);
  // Adds --format, and the flags that say where the history is.
  void add_sources(std::vector<Flag>& flags);

  // Asks the data folder or the server, and prints the rows. `span` is the default range.
  void print_answer(const char* route, Seconds span, const Ask& ask);
  // The body of the server's answer.
  std::string fetch(const char* route, const char* format) const;
  std::string data_folder() const;
  store::Database open_history() const;

  bool has_server();
  bool names_server() const { return server_.is_given(); }
  bool has_printed_table() const { return has_printed_table_; }
  const std::string& format() const { return format_; }
  std::map<std::string, std::string>& words() { return words_; }
  bool asks(const std::string& key) const { return words_.contains(key); }

  std::string words_for_no_rows;  // In place of an empty table's usual ones.

 private:
  ServerFlags server_;
  std::map<std::string, std::string> words_;
  std::string format_ = "table";
  std::string data_dir_;
  std::string config_file_;
  bool has_printed_table_ = false;
};

}  // namespace gpusonde::cli
