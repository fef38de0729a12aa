// bare_sweeps SIMULATOR_DIRECTORY: the floor for a warm sweep. A libssh loop on epoll that moves
// the same bytes as gpusonde, and only counts the lines that come back.
#include <libssh/callbacks.h>
#include <libssh/libssh.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <deque>
#include <stdexcept>

#include "base/descriptor_limit.hpp"
#include "base/limits.hpp"
#include "meter.hpp"

namespace gpusonde::bench {
namespace {

constexpr std::string_view kRequest =
    "0123456789abcdef 31 nvidia.query index,uuid,name,utilization.gpu,memory.used,memory.total,"
    "temperature.gpu,power.draw,clocks_event_reasons.hw_slowdown,ecc.errors.uncorrected.volatile."
    "total\n";
constexpr long kHelloLines = 2;
constexpr long kReplyLines = 11;  // Eight rows and three markers.

struct Peer {
  ssh_session session = ssh_new();
  ssh_channel channel = nullptr;
  ssh_event event = ssh_event_new();
  ssh_channel_callbacks_struct callbacks{};
  long awaited_lines = kHelloLines;
};

void connect(Peer& peer, const std::string& address, const std::string& port, ssh_key key) {
  const int on = 1;
  const bool no = false;
  ssh_options_set(peer.session, SSH_OPTIONS_PROCESS_CONFIG, &no);
  ssh_options_set(peer.session, SSH_OPTIONS_NODELAY, &on);
  ssh_options_set(peer.session, SSH_OPTIONS_HOST, address.c_str());
  ssh_options_set(peer.session, SSH_OPTIONS_PORT_STR, port.c_str());
  ssh_options_set(peer.session, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
  ssh_options_set(peer.session, SSH_OPTIONS_CIPHERS_C_S, "aes128-gcm@openssh.com");
  ssh_options_set(peer.session, SSH_OPTIONS_CIPHERS_S_C, "aes128-gcm@openssh.com");
  if (ssh_connect(peer.session) != SSH_OK ||
      ssh_userauth_publickey(peer.session, nullptr, key) != SSH_AUTH_SUCCESS) {
    throw std::runtime_error(ssh_get_error(peer.session));
  }
  peer.channel = ssh_channel_new(peer.session);
  peer.callbacks.size = sizeof peer.callbacks;
  peer.callbacks.userdata = &peer;
  peer.callbacks.channel_data_function = [](ssh_session, ssh_channel, void* data, uint32_t length,
                                            int, void* self) {
    const auto* bytes = static_cast<const char*>(data);
    static_cast<Peer*>(self)->awaited_lines -= std::count(bytes, bytes + length, '\n');
    return static_cast<int>(length);
  };
  ssh_add_channel_callbacks(peer.channel, &peer.callbacks);
  ssh_channel_open_session(peer.channel);
  ssh_channel_request_exec(peer.channel, "runner");
  ssh_event_add_session(peer.event, peer.session);
  while (peer.awaited_lines > 0) ssh_event_dopoll(peer.event, -1);
  ssh_set_blocking(peer.session, 0);
}

void sweep(std::deque<Peer>& peers, int poller) {
  for (Peer& peer : peers) {
    peer.awaited_lines = kReplyLines;
    ssh_channel_write(peer.channel, kRequest.data(), kRequest.size());
  }
  auto busy = std::count_if(peers.begin(), peers.end(),
                            [](const Peer& peer) { return peer.awaited_lines > 0; });
  std::array<epoll_event, 128> events{};
  while (busy > 0) {
    const int ready = epoll_wait(poller, events.data(), events.size(), 10'000);
    if (ready <= 0) throw std::runtime_error("The simulator has stopped answering.");
    for (size_t i = 0; i < static_cast<size_t>(ready); ++i) {
      Peer& peer = *static_cast<Peer*>(events.at(i).data.ptr);
      ssh_event_dopoll(peer.event, 0);
      if (peer.awaited_lines == 0) --busy;
    }
  }
}

void run(const std::string& directory) {
  raise_descriptor_limit();
  ssh_key key = nullptr;
  ssh_pki_import_privkey_file((directory + "/key").c_str(), nullptr, nullptr, nullptr, &key);
  const Descriptor poller(epoll_create1(0));
  std::deque<Peer> peers;
  for (const std::string& line :
       split(read_file(directory + "/known_hosts", "the file", limits::kStoredBytes), "\n")) {
    const std::vector<std::string> words = split(line, "[]: ");
    Peer& peer = peers.emplace_back();
    connect(peer, words.at(0), words.at(1), key);
    epoll_event interest{EPOLLIN, {&peer}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, ssh_get_fd(peer.session), &interest);
  }
  measure("warm", kWarmSweeps, [&] { sweep(peers, poller.get()); });
  print_peak_memory("peak");
}

}  // namespace
}  // namespace gpusonde::bench

int main(int argc, char** argv) {
  try {
    gpusonde::bench::run(argc > 1 ? argv[1] : ".");
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}
