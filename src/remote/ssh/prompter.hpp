// Questions to a person at a terminal. Without one, nothing is ever asked.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace gpusonde::ssh {

// Shows the question and returns the line typed, or nothing.
using Ask = std::function<std::optional<std::string>(const std::string& question, bool echoes)>;

class Prompter {
 public:
  Ask ask;  // Empty unless a program sets it.

  bool offer_trust(const std::string& description);

  // A server's question is put once for each user, and the answer serves every host. Until one
  // login has shown that it is right, the others wait, so that a typo cannot lock the account.
  struct Answer {
    bool must_wait = false;
    std::optional<std::string> text;
  };
  Answer answer(const void* login, const std::string& account, const std::string& place,
                const std::string& question, bool echoes);
  enum class Correctness { kRight, kWrong, kUnknown };
  void settle(const void* login, Correctness verdict);

 private:
  struct Kept {
    std::optional<std::string> text;
    bool is_right = false;
    const void* trying = nullptr;
  };

  std::map<std::string, Kept> answers_;
  std::optional<bool> trusts_all_;
};

}  // namespace gpusonde::ssh
