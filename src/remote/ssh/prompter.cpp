#include "remote/ssh/prompter.hpp"

#include "base/text.hpp"

namespace gpusonde::ssh {

bool Prompter::offer_trust(const std::string& description) {
  if (trusts_all_ || !ask) return trusts_all_.value_or(false);
  const auto typed = ask("The host key is unknown: " + printable(description, 400) +
                             ".\nTrust it? [yes, no, all (unknown hosts of this run), none] ",
                         true);
  const std::string word = lower_case(trimmed(typed.value_or("none")));
  if (word == "all" || word == "none") trusts_all_ = word == "all";
  return word == "yes" || word == "y" || word == "all";
}

Prompter::Answer Prompter::answer(const void* login, const std::string& account,
                                  const std::string& place, const std::string& question,
                                  bool echoes) {
  const auto [entry, is_new] = answers_.try_emplace(account + "\n" + question);
  Kept& kept = entry->second;
  if (is_new && ask) kept.text = ask(printable("(" + place + ") " + question, 400), echoes);
  if (kept.is_right || !kept.text) return {false, kept.text};
  if (kept.trying == login) return {};  // Asked again, so it was wrong.
  if (kept.trying != nullptr) return {true, {}};
  kept.trying = login;
  return {false, kept.text};
}

void Prompter::settle(const void* login, Correctness verdict) {
  for (auto& [question, kept] : answers_) {
    if (kept.trying != login) continue;
    kept.trying = nullptr;
    kept.is_right = verdict == Correctness::kRight;
    if (verdict == Correctness::kWrong) kept.text.reset();
  }
}

}  // namespace gpusonde::ssh
