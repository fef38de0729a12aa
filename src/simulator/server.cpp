#include "simulator/server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <list>
#include <map>
#include <thread>

#include "model/error.hpp"
#include "simulator/visitor.hpp"
#include "system/files.hpp"
#include "transport/ssh/public_key.hpp"

namespace gpusonde::simulator {
namespace {

ssh_key new_key() {
  ssh_key key = nullptr;
#if LIBSSH_VERSION_INT >= SSH_VERSION_INT(0, 12, 0)
  const int status = ssh_pki_generate_key(SSH_KEYTYPE_ED25519, nullptr, &key);
#else
  const int status = ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key);
#endif
  if (status != SSH_OK) throw UserError("libssh cannot make an ed25519 key.");
  return key;
}

Descriptor listen_on_loopback(uint16_t& port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), generic, size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    throw UserError("The simulator cannot listen on 127.0.0.1: " + error_text(errno) + ".");
  }
  port = ntohs(address.sin_port);
  return socket;
}

}  // namespace

struct Server::Parts {
  explicit Parts(std::vector<Host> all)
      : listener(listen_on_loopback(port)), arrivals(loop, listener.get(), [this] { accept(); }) {
    for (Host& host : all) hosts.emplace(host.name, std::move(host));
    ssh_key host_key = new_key();
    fingerprint = ssh::PublicKey::of(host_key).fingerprint;
    const bool no = false;
    ssh_bind_options_set(bind.get(), SSH_BIND_OPTIONS_PROCESS_CONFIG, &no);
    ssh_bind_options_set(bind.get(), SSH_BIND_OPTIONS_IMPORT_KEY, host_key);  // It takes the key.
    arrivals.await_readable();
  }

  void accept() {
    Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket) {
      const int on = 1;
      setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      const auto place = visitors.emplace(visitors.end());
      *place = std::make_unique<Visitor>(loop, bind.get(), std::move(socket), admit,
                                         [this, place] { visitors.erase(place); });
    }
    arrivals.await_readable();
  }

  std::map<std::string, Host> hosts;
  ssh::Key client_key = ssh::own(new_key());
  Visitor::Admission admit = [this](const char* user, ssh_key key) -> const Host* {
    const auto host = hosts.find(user);
    const bool is_our_key = ssh_key_cmp(key, client_key.get(), SSH_KEY_CMP_PUBLIC) == 0;
    return is_our_key && host != hosts.end() ? &host->second : nullptr;
  };
  std::string fingerprint;
  std::unique_ptr<ssh_bind_struct, void (*)(ssh_bind)> bind{ssh_bind_new(), ssh_bind_free};
  EventLoop loop;
  uint16_t port = 0;
  Descriptor listener;
  Readiness arrivals;
  std::list<std::unique_ptr<Visitor>> visitors;
  bool is_stopping = false;
  std::thread thread;
};

Server::Server(std::vector<Host> hosts) : parts_(std::make_unique<Parts>(std::move(hosts))) {
  parts_->thread = std::thread(
      [parts = parts_.get()] { parts->loop.run_until([parts] { return parts->is_stopping; }); });
}

Server::~Server() {
  parts_->loop.post([parts = parts_.get()] { parts->is_stopping = true; });
  parts_->thread.join();
}

uint16_t Server::port() const {
  return parts_->port;
}

std::string Server::host_key_fingerprint() const {
  return parts_->fingerprint;
}

std::string Server::client_key() const {
  char* text = nullptr;
  ssh_pki_export_privkey_base64(parts_->client_key.get(), nullptr, nullptr, nullptr, &text);
  return ssh::take(text);
}

}  // namespace gpusonde::simulator
