// Reading what a server answers, which may be anything if the URL is wrong.
#pragma once

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::cli {

inline constexpr const char* kUnusableAnswer = "The server's answer cannot be used. Check the URL.";

inline std::string shown_field(const Json& object, const char* name) {
  return printable(object.value(name, ""), 1000);
}

// A command for which an answer of the wrong shape is the user's error.
class AskingCommand : public Command {
 public:
  int run() final {
    try {
      return ask_and_print();
    } catch (const Json::exception&) {
      throw UserError(kUnusableAnswer);
    }
  }

 protected:
  virtual int ask_and_print() = 0;
};

}  // namespace gpusonde::cli
