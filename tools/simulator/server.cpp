#include "simulator/server.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <list>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "remote/ssh/public_key.hpp"
#include "simulator/visitor.hpp"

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

constexpr uint32_t kFirstAddress = 0x7F4D0001;  // 127.77.0.1

// Beyond this, one socket serves all addresses of the loopback device, to save descriptors.
constexpr size_t kMostListeners = 200;

// With `port` zero, it picks one.
Descriptor listen_at(uint32_t host_address, uint16_t& port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, htons(port), {htonl(host_address)}, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const bool is_loopback = host_address != INADDR_ANY ||
                           setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 3) == 0;
  if (!is_loopback || ::bind(socket.get(), generic, size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0 || ::getsockname(socket.get(), generic, &size) != 0) {
    throw UserError("The simulator cannot listen on loopback: " + error_text(errno) + ".");
  }
  port = ntohs(address.sin_port);
  return socket;
}

std::string address_text(size_t position) {
  const size_t address = kFirstAddress + position;
  return fmt::format("127.77.{}.{}", (address >> 8U) & 0xFFU, address & 0xFFU);
}

struct Site {
  Site(Host served, uint16_t serves_at) : host(std::move(served)), port(serves_at) {
    ssh_key host_key = new_key();
    public_key = ssh::PublicKey::of(host_key).base64;
    const bool no = false;
    ssh_bind_options_set(bind.get(), SSH_BIND_OPTIONS_PROCESS_CONFIG, &no);
    ssh_bind_options_set(bind.get(), SSH_BIND_OPTIONS_IMPORT_KEY, host_key);  // It takes the key.
  }

  Host host;
  uint16_t port;
  std::string public_key;
  std::unique_ptr<ssh_bind_struct, void (*)(ssh_bind)> bind{ssh_bind_new(), ssh_bind_free};
};

struct Listener {
  Descriptor socket;
  std::optional<Readiness> arrivals;
};

}  // namespace

struct Server::Parts {
  explicit Parts(std::vector<Host> hosts) {
    const bool shares_listener = hosts.size() > kMostListeners;
    uint16_t port = 0;
    for (Host& host : hosts) {
      if (!shares_listener || sites.empty()) {
        port = 0;
        Listener& listener = listeners.emplace_back();
        listener.socket = listen_at(
            shares_listener ? INADDR_ANY : kFirstAddress + static_cast<uint32_t>(sites.size()),
            port);
        listener.arrivals.emplace(loop, listener.socket.get(),
                                  [this, &listener] { accept(listener); });
        listener.arrivals->await_readable();
      }
      sites.emplace_back(std::move(host), port);
    }
  }

  void accept(Listener& listener) {
    Descriptor socket(
        ::accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    listener.arrivals->await_readable();
    sockaddr_in address{};
    socklen_t size = sizeof address;
    if (::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) return;
    const size_t position = ntohl(address.sin_addr.s_addr) - kFirstAddress;
    if (position >= sites.size() || sites[position].host.fault == HostFault::kHangsUp) return;
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const auto place = visitors.emplace(visitors.end());
    *place = std::make_unique<Visitor>(
        loop, sites[position].bind.get(), std::move(socket), sites[position].host, client_key,
        [this](const std::string& name) { return host_named(name); },
        [this, place] { visitors.erase(place); });
  }

  const Host* host_named(const std::string& name) const {
    const auto found =
        std::ranges::find_if(sites, [&](const Site& site) { return site.host.name == name; });
    return found == sites.end() ? nullptr : &found->host;
  }

  void write_files(const std::string& directory) const {
    std::string config = "# For gpusonde's simulator.\n";
    std::string known_hosts;
    std::vector<std::string> names;
    for (const Site& site : sites) {
      const std::string address = address_text(names.size());
      config +=
          fmt::format("Host {}\n  HostName {}\n  Port {}\n", site.host.name, address, site.port);
      known_hosts += fmt::format("[{}]:{} ssh-ed25519 {}\n", address, site.port, site.public_key);
      names.push_back(site.host.name);
    }
    config += fmt::format(
        "Host *\n  User monitor\n  IdentityFile \"{0}/key\"\n  IdentityAgent none\n"
        "  UserKnownHostsFile \"{0}/known_hosts\"\n  GlobalKnownHostsFile none\n",
        directory);
    char* key = nullptr;
    ssh_pki_export_privkey_base64(client_key.get(), nullptr, nullptr, nullptr, &key);
    make_directories(directory);
    replace_file(directory + "/key", "the key", ssh::take(key), false);
    replace_file(directory + "/known_hosts", "the file", known_hosts, false);
    replace_file(directory + "/ssh_config", "the file", config, false);
    replace_file(directory + "/hosts", "the file", joined(names, "\n") + "\n", false);
  }

  ssh::Key client_key = ssh::own(new_key());
  std::deque<Site> sites;
  EventLoop loop;
  std::list<Listener> listeners;
  std::list<std::unique_ptr<Visitor>> visitors;
  bool is_stopping = false;
  std::thread thread;
};

Server::Server(std::vector<Host> hosts, const std::string& directory)
    : parts_(std::make_unique<Parts>(std::move(hosts))) {
  parts_->write_files(directory);
  parts_->thread = std::thread(
      [parts = parts_.get()] { parts->loop.run_until([parts] { return parts->is_stopping; }); });
}

Server::~Server() {
  parts_->loop.post([parts = parts_.get()] { parts->is_stopping = true; });
  parts_->thread.join();
}

}  // namespace gpusonde::simulator
