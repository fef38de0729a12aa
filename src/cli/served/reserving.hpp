// What `reserve` and `run` have in common: the flags, the request and the wait.
#pragma once

#include <optional>

#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"

namespace gpusonde::cli {

inline constexpr int kExitUnmet = 1;

// How to reach a reservation's cards. Both parts are safe in a shell.
struct CardAccess {
  std::string destination;
  std::string variable;  // "CUDA_VISIBLE_DEVICES=GPU-..."

  // Throws UserError.
  static CardAccess of(const Json& reservation);
  // As `free` prints it.
  std::string line() const { return destination + "  " + variable + "\n"; }
};

// "2 x RTX 4090 on ws01 (GPU 0, 1), until 2026-12-25 20:00 UTC"
std::string reservation_words(const Json& reservation);

// A flag whose time is read by this machine's clock, and sent in UTC.
Flag time_flag(const char* name, const char* help, Json& request, const char* field);
Flag span_flag(const char* help, Json& request);

// Sleeps. Gives the signal, if SIGINT or SIGTERM has come in that time, and else 0. The first call
// blocks both, so that neither is lost between two calls.
int pause_for(Seconds time);

class ReservingCommand : public AskingCommand {
 protected:
  std::vector<Flag> request_flags();
  // Gives the reservation once it has cards. Without one, it has said why, and sets `exit_code`.
  std::optional<Json> reserve(int& exit_code);
  // Renews a lease. Gives `known` if the server is away, and nothing if the reservation has ended.
  std::optional<Json> refreshed(const Json& known);
  void drop(const Json& reservation) const;

  ServerFlags server;
  Json request = Json::object();

 private:
  bool is_server_away_ = false;
};

// "3" or "1.2", for one of a reservation's cards.
std::string card_label(const Json& card);

}  // namespace gpusonde::cli
