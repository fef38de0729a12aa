#include "server/http/http.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <list>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/log/log.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gpusonde::server {
namespace {

constexpr unsigned kMostConnections = 256;
constexpr unsigned kMostConnectionsFromOne = 128;
constexpr size_t kHeadBytes = 32768;
constexpr size_t kBodyBytes = 16384;
constexpr std::chrono::seconds kTimeToAsk{10};
constexpr std::chrono::seconds kTimeToTakeAnswer{60};

// A connection has one request, so that its whole life can be given a limit.
struct Client {
  Descriptor socket;  // A copy, which stays ours whenever the library closes its own.
  std::string address;
  Deadline deadline;
  bool has_begun = false;
  std::string body;
};

struct Stream {
  std::function<std::string()> pieces;
  std::string piece;
  size_t sent = 0;
};

Descriptor listen_at(const HttpServer::Options& options, uint16_t& port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(options.address.c_str(), std::to_string(options.port).c_str(), &hints, &found) !=
      0)
    found = nullptr;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> place(found, freeaddrinfo);
  Descriptor socket(
      place ? ::socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1);
  const int on = 1;
  sockaddr_in6 bound{};  // The port lies at the same place for both families.
  socklen_t size = sizeof bound;
  if (!place || !socket ||
      setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(socket.get(), place->ai_addr, place->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    throw ListenError("Cannot listen on " + options.address + " port " +
                      std::to_string(options.port) + ": " + error_text(errno) +
                      ". Choose another with --listen.");
  }
  port = ntohs(bound.sin6_port);
  return socket;
}

std::string address_of(MHD_Connection* connection) {
  const sockaddr* address =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  std::array<char, 80> text{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

MHD_Result add_value(void* map, MHD_ValueKind kind, const char* key, const char* value) {
  std::string& known = (*static_cast<std::map<std::string, std::string>*>(
      map))[kind == MHD_HEADER_KIND ? lower_case(key) : key];
  known.append(known.empty() ? "" : ", ").append(value == nullptr ? "" : value);
  return MHD_YES;
}

ssize_t read_stream(void* data, uint64_t /*position*/, char* buffer, size_t room) noexcept {
  Stream& stream = *static_cast<Stream*>(data);
  try {
    if (stream.sent == stream.piece.size()) {
      stream.piece = stream.pieces();
      stream.sent = 0;
    }
  } catch (const std::exception&) {
    return MHD_CONTENT_READER_END_WITH_ERROR;
  }
  if (stream.piece.empty()) return MHD_CONTENT_READER_END_OF_STREAM;
  const size_t count = stream.piece.copy(buffer, room, stream.sent);
  stream.sent += count;
  return static_cast<ssize_t>(count);
}

MHD_Result send(MHD_Connection* connection, Response answer) {
  auto stream = std::make_unique<Stream>(Stream{std::move(answer.pieces), std::move(answer.body)});
  const uint64_t size = stream->pieces ? MHD_SIZE_UNKNOWN : stream->piece.size();
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
      MHD_create_response_from_callback(size, 65536, read_stream, stream.get(),
                                        [](void* data) { delete static_cast<Stream*>(data); }),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  static_cast<void>(stream.release());
  answer.headers["Connection"] = "close";
  if (!answer.type.empty()) answer.headers["Content-Type"] = answer.type;
  for (const auto& [name, value] : answer.headers)
    MHD_add_response_header(response.get(), name.c_str(), value.c_str());
  return MHD_queue_response(connection, answer.status, response.get());
}

}  // namespace

struct HttpServer::Parts {
  static void on_connection(void* data, MHD_Connection* connection, void** context,
                            MHD_ConnectionNotificationCode code) {
    Parts& parts = *static_cast<Parts*>(data);
    const std::lock_guard lock(parts.mutex);
    if (code == MHD_CONNECTION_NOTIFY_CLOSED)
      return static_cast<void>(
          parts.clients.remove_if([&](const Client& one) { return &one == *context; }));
    Client& client = parts.clients.emplace_back();
    client.socket = Descriptor(
        fcntl(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
              F_DUPFD_CLOEXEC, 0));
    client.address = address_of(connection);
    client.deadline = std::chrono::steady_clock::now() + kTimeToAsk;
    *context = &client;
  }

  static MHD_Result on_request(void* data, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* bytes,
                               size_t* count, void** /*context*/) noexcept {
    try {
      Client& client = *static_cast<Client*>(
          MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
      if (!std::exchange(client.has_begun, true)) {
        const char* length =
            MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
        if (length == nullptr || parse_number(length) <= kBodyBytes) return MHD_YES;
        return send(connection,
                    {413, "application/json", R"({"error":"A request may have 16 KiB at most."})"});
      }
      if (*count == 0)
        return static_cast<Parts*>(data)->answer(connection, client,
                                                 {method, path, {}, {}, std::move(client.body)});
      client.body.append(bytes, std::exchange(*count, 0));
      return client.body.size() <= kBodyBytes ? MHD_YES : MHD_NO;
    } catch (const std::exception&) {
      return MHD_NO;
    }
  }

  MHD_Result answer(MHD_Connection* connection, Client& client, Request request) {
    {
      const std::lock_guard lock(mutex);
      client.deadline = std::chrono::steady_clock::now() + kTimeToTakeAnswer;
    }
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_value, &request.headers);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_value, &request.query);
    request.address = client.address;
    Response response = handler(request);
    log::debug(client.address + " " + request.method + " " + in_quotes(request.path) + " " +
               std::to_string(response.status));
    return send(connection, std::move(response));
  }

  std::function<Response(const Request&)> handler;
  Options options;
  uint16_t port = 0;
  std::mutex mutex;
  std::list<Client> clients;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon{nullptr, MHD_stop_daemon};
};

HttpServer::HttpServer(const Options& options, std::function<Response(const Request&)> handler)
    : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.handler = std::move(handler);
  parts.options = options;
  const bool has_tls = !options.key.empty();
  std::array<MHD_OptionItem, 3> tls{
      {{has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, parts.options.certificate.data()},
       {MHD_OPTION_HTTPS_MEM_KEY, 0, parts.options.key.data()},
       {MHD_OPTION_END, 0, nullptr}}};
  // poll(), since a large fleet's descriptors are beyond select().
  const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                         MHD_USE_ITC | (has_tls ? MHD_USE_TLS : 0);
  parts.daemon.reset(MHD_start_daemon(
      flags, 0, nullptr, nullptr, &Parts::on_request, &parts, MHD_OPTION_LISTEN_SOCKET,
      listen_at(options, parts.port).release(), MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
      MHD_OPTION_PER_IP_CONNECTION_LIMIT, kMostConnectionsFromOne,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, kHeadBytes, MHD_OPTION_NOTIFY_CONNECTION,
      &Parts::on_connection, &parts, MHD_OPTION_ARRAY, tls.data(), MHD_OPTION_END));
  if (parts.daemon) return;
  throw ListenError(has_tls ? "TLS cannot be started. Check that server:tls:certificate and "
                              "server:tls:key are PEM, belong together, and need no passphrase."
                            : "The HTTP server cannot be started: " + error_text(errno) + ".");
}

HttpServer::~HttpServer() = default;

uint16_t HttpServer::port() const {
  return parts_->port;
}

void HttpServer::drop_slow_clients() {
  std::map<std::string, size_t> dropped;
  {
    const std::lock_guard lock(parts_->mutex);
    for (Client& client : parts_->clients) {
      if (std::chrono::steady_clock::now() < client.deadline) continue;
      ::shutdown(client.socket.get(), SHUT_RDWR);
      client.deadline = Deadline::max();
      ++dropped[client.address];
    }
  }
  for (const auto& [address, count] : dropped) {
    log::warning("Dropped " + counted(count, "slow HTTP connection") + " from " + address +
                 ". A client has 10 s to ask, and 60 s to take the answer.");
  }
}

}  // namespace gpusonde::server
