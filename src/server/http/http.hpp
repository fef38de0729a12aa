// An HTTP server with a thread for each connection. Only http.cpp includes libmicrohttpd.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/error.hpp"

namespace gpusonde::server {

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string body;
  std::string address = {};  // The client's.

  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct Response {
  unsigned status = 200;
  std::string type;
  std::string body;
  std::map<std::string, std::string> headers = {};
  std::function<std::string()> pieces = nullptr;  // After the body, until it gives nothing.
};

class ListenError : public UserError {
 public:
  using UserError::UserError;
};

class HttpServer {
 public:
  struct Options {
    std::string address;
    uint16_t port = 0;
    std::string certificate;  // Both as PEM, and empty without TLS.
    std::string key;
  };

  // The handler must not throw. Throws ListenError.
  HttpServer(const Options& options, std::function<Response(const Request&)> handler);
  // Waits for the handlers that are running.
  ~HttpServer();

  uint16_t port() const;
  // Ends the connections that have had their time. Call it about every second.
  void drop_slow_clients();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gpusonde::server
