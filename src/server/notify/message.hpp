// What a receiver is told, and its body for each kind of receiver.
#pragma once

#include <string>
#include <vector>

#include "config/server_settings.hpp"
#include "model/host_view.hpp"

namespace gpusonde::notify {

struct Notice {
  // News is told once, and has no end.
  enum class Status { kFiring, kResolved, kNews, kUnwatched };

  Alert alert;
  Status status = Status::kFiring;
};

struct Message {
  std::string id;  // The same in every attempt.
  Time time;
  std::vector<Notice> notices;
  std::string to = {};  // For email.
};

struct Receiver {
  ReceiverSettings settings;
  std::string url;
  std::string token;        // Or the password.
  std::string console_url;  // Empty if it is not known.

  // Reads its secrets. Throws UserError.
  static Receiver of(const ReceiverSettings& settings, const std::string& console_url);
  // "The receiver 'ops' (https://chat.example)"
  std::string name() const;
};

// Alertmanager ends an alert that is not sent again, so it is sent this often, to last four times
// as long.
inline constexpr std::chrono::seconds kResendInterval{60};

// For any kind but email.
std::string json_body(const Receiver& receiver, const Message& message, Time now);
std::string mail_body(const Receiver& receiver, const Message& message);
// Of gpusonde's own words and names alone, in ASCII.
std::string subject_of(const Message& message);

std::string stored_text(const Message& message);
// Throws UserError.
Message message_from(const std::string& text);

}  // namespace gpusonde::notify
