// A running command on a target: bytes to its stdin, bytes from its stdout and stderr.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "model/result.hpp"

namespace gpusonde {

// Its calls come from the event loop, never from within a call to the link.
class LinkListener {
 public:
  virtual ~LinkListener() = default;

  // Must not destroy the link.
  virtual void on_bytes(std::string_view bytes, bool is_stderr) = 0;
  // Follows on_bytes. This one and the next may destroy the link.
  virtual void on_pause() = 0;
  // The failure is empty if the command itself ended.
  virtual void on_end(std::optional<Problem> failure) = 0;
};

// Destroying it ends the command's input and the connection.
class Link {
 public:
  virtual ~Link() = default;

  virtual void send(std::string_view bytes) = 0;
  // What it is waiting for, to complete "Timed out after 30 s ...".
  virtual std::string activity() const = 0;
  // Asks the host for a sign of life, which needs no answer from the command.
  virtual void ping() {}
  // Whether anything has come from the host since then. False before the login.
  virtual bool has_answered_ping() const { return true; }
  // Adds what the link knows of the cause.
  virtual void explain(Problem& /*timeout*/) const {}
};

// Starts a runner with the given script.
using LinkFactory = std::function<std::unique_ptr<Link>(const std::string& script, LinkListener&)>;

}  // namespace gpusonde
