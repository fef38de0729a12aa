// `gpusonde serve` and what talks to it, all on loopback.
#pragma once

#include <mutex>
#include <optional>

#include "server/http/http.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {

struct Fetched {
  int status = 0;  // 0 if nothing answered.
  std::string body;

  nlohmann::json json() const { return nlohmann::json::parse(body); }
};

// The options are those of the curl program. Without any, it asks for gzip and unpacks it.
Fetched fetch(const std::string& url, const Words& options = {});
Words with_json(const nlohmann::json& body);

// The value in the first line of a scrape that starts so.
std::optional<double> sample_in(const std::string& scrape, const std::string& start);

// Its data folder is NAME in the workspace.
class Served {
 public:
  Served(const Workspace& workspace, const Words& arguments, std::string name = "data");

  // As "127.0.0.1:PORT".
  const std::string& address() const { return address_; }
  std::string url(const std::string& path = "") const { return "http://" + address_ + path; }
  Fetched get(const std::string& path, const Words& options = {}) const;
  nlohmann::json api(const std::string& path) const { return get("/api/v1/" + path).json(); }
  std::string admin_token() const;
  Fetched change(const std::string& method, const std::string& path,
                 const nlohmann::json& body = nlohmann::json::object()) const;

  // Each as "HOST WATCH LEVEL".
  Words alerts() const;
  double metric(const std::string& start) const;

  // These wait, and tell whether it came about.
  bool logs(const std::string& words) const;
  bool comes_to(const Words& expected_alerts) const;
  bool polls(double more_runs = 3) const;

  Process process;

 private:
  const Workspace& workspace_;
  std::string name_;
  std::string address_;
};

// A webhook receiver.
class Inbox {
 public:
  explicit Inbox(const std::string& port = "0");

  std::string url() const { return "http://127.0.0.1:" + std::to_string(http_.port()) + "/hook"; }
  std::vector<server::Request> requests() const;
  // Of gpusonde's plain JSON or Alertmanager's, each as "STATUS HOST WATCH".
  Words notices() const;
  bool comes_to(const Words& expected_notices) const;

 private:
  mutable std::mutex mutex_;
  std::vector<server::Request> requests_;
  server::HttpServer http_;
};

// The hosts ws* are all one real sshd, polled five times a second.
class ServeTest : public testing::Test {
 protected:
  ServeTest();

  // Writes serve.toml, and returns the flags that name it.
  Words config(const std::string& tables = "", const std::string& hosts = "ws01") const;
  // Atomically, since it is being polled.
  void put(const std::string& name, const std::string& content) const;
  static std::string webhook(const std::string& url, const std::string& kind = "webhook");

  Workspace workspace;
  SshServer sshd{workspace};
};

}  // namespace gpusonde::test
