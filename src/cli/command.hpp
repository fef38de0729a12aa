// What a command declares. Only command_line.cpp knows the parser behind it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/tree.hpp"

namespace gpusonde::cli {

struct Flag {
  std::string names;  // "-p,--port"; without a dash, a positional argument.
  std::string value;  // "PORT"; empty for a switch; "-- WORDS..." for all that follows "--".
  std::string help;
  // Called with all the values given, in order. Flags are applied in the order of their list.
  std::function<void(const std::vector<std::string>&)> take;
  // In place of `take`, for values that are checked later: each comes with where it was given.
  std::function<void(const std::vector<Setting>&)> take_settings = {};
};

// Keeps the last value.
inline Flag text_flag(std::string names, std::string value, std::string help, std::string& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::vector<std::string>& values) { target = values.back(); }};
}

inline Flag switch_flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const auto&) { target = true; }};
}

inline Flag list_flag(std::string names, std::string value, std::string help,
                      std::vector<std::string>& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::vector<std::string>& values) { target = values; }};
}

class Command {
 public:
  virtual ~Command() = default;

  virtual std::vector<Flag> flags() = 0;
  virtual std::string examples() const = 0;
  // For what is valid but may not be meant. Called before run(), with the arguments as typed.
  virtual void print_hints(const std::vector<std::string>& /*arguments*/) const {}
  // Returns the exit code, or throws UserError.
  virtual int run() = 0;
  // `arguments` are as typed, since the error may have kept them from being parsed.
  virtual void report_error(std::string_view message, const std::vector<std::string>& arguments);
};

inline constexpr int kExitUnknown = 3;

std::unique_ptr<Command> make_check();
std::unique_ptr<Command> make_collect();
std::unique_ptr<Command> make_status();
std::unique_ptr<Command> make_top();
std::unique_ptr<Command> make_free();
std::unique_ptr<Command> make_who();
std::unique_ptr<Command> make_inventory();
std::unique_ptr<Command> make_diag();
std::unique_ptr<Command> make_doctor();
std::unique_ptr<Command> make_simulate();
std::unique_ptr<Command> make_describe();

std::unique_ptr<Command> make_commands();
std::unique_ptr<Command> make_authorized_key();
std::unique_ptr<Command> make_forget();
std::unique_ptr<Command> make_demo();

}  // namespace gpusonde::cli
