#include "support/relay.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

namespace gpusonde::test {
namespace {

sockaddr_in loopback(uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

// Returns false at the end of the stream.
bool pass_on(const Descriptor& from, const Descriptor& to) {
  std::array<char, 16384> chunk{};
  const ssize_t length = recv(from.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (length <= 0) return length < 0 && errno == EAGAIN;
  return send(to.get(), chunk.data(), static_cast<size_t>(length), MSG_NOSIGNAL) == length;
}

}  // namespace

Relay::Relay(const std::string& to_port, Mode mode)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)), mode_(mode) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 64) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw std::runtime_error("The relay cannot listen.");
  }
  port_ = std::to_string(ntohs(address.sin_port));
  thread_ = std::thread(&Relay::serve, this, static_cast<uint16_t>(std::stoi(to_port)));
}

Relay::~Relay() {
  is_stopping_ = true;
  thread_.join();
}

void Relay::serve(uint16_t to_port) {
  Descriptor client;
  Descriptor server;
  Descriptor forgotten;
  while (!is_stopping_) {
    poll(nullptr, 0, 1);
    if (mode_ == Mode::kFrozen) continue;
    if (mode_ == Mode::kForgetting) {
      forgotten.reset(client.release());
      mode_ = Mode::kPassing;
    }
    if (!client) {
      client.reset(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!client) continue;
      server.reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      sockaddr_in address = loopback(to_port);
      if (connect(server.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
        client.reset();
      }
    } else if (!pass_on(client, server) || !pass_on(server, client) || mode_ == Mode::kCutting) {
      client.reset();
      server.reset();
    }
  }
}

}  // namespace gpusonde::test
