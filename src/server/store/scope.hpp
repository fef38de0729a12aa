// A question with its hosts, card and job looked up in the history.
#pragma once

#include <string>

#include "server/store/queries.hpp"

namespace gpusonde::store {

// Its `host` is a JSON array of names, or empty for any. Its `job` is as the history has it.
struct Scope : Question {
  // Throws UserError.
  Scope(Database& history, const Question& question);

  // These give SQL for a column, and the number of the parameter that has the field of that name.
  std::string has_host(const char* column, int parameter) const;
  // For a row whose `time` stands for `length` seconds from then on.
  std::string has_job(const char* host_column, int parameter, int64_t length = 1) const;

  bool is_whole_uuid = false;

 private:
  void find_hosts(Database& history);
  void find_card(Database& history);
  void find_job(Database& history);
};

UserError no_such_card(const std::string& typed);

// SQL for whether a row of `cards` has the serial number in a parameter.
std::string has_serial(int parameter);

}  // namespace gpusonde::store
