#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

// Serves simulated hosts over real SSH on a loopback port, from a thread of its own. The user name
// of a login picks the host. Its keys are made for the occasion.
class Server {
 public:
  // Throws UserError.
  explicit Server(std::vector<Host> hosts);
  ~Server();

  uint16_t port() const;
  std::string host_key_fingerprint() const;
  // The private key that may log in, as the text of a key file.
  std::string client_key() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gpusonde::simulator
