// For the commands that can ask a `gpusonde serve` in place of the hosts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"
#include "cli/command.hpp"

namespace gpusonde::cli {

inline constexpr const char* kNeedsServerUrl = "--server needs a URL such as http://monitor:9840.";

// `status` is HTTP's, and zero if no answer came.
class ServerError : public UserError {
 public:
  ServerError(const std::string& message, long http_status)
      : UserError(message), status(http_status) {}

  // Whether asking again may help.
  bool is_passing() const { return status == 0 || status >= 500; }

  long status;
};

struct ServerQuestion {
  std::string url;
  std::string token;
  std::optional<std::string> json = {};  // With one, it is a POST.
  const char* method = nullptr;          // In place of GET or POST.
  Seconds timeout{60};
};

// Gives the body of the answer, or throws ServerError. Only the second program links an HTTP
// client, and any command with a server is handed over to it.
using AskServer = std::string (*)(const ServerQuestion& question);
void set_server_client(AskServer client);
std::string ask_server(const ServerQuestion& question);

// "http://monitor:9840" for "monitor:9840/#/alerts". Throws UserError.
std::string base_url(std::string typed);

// Whether $GPUSONDE_SERVER or `gpusonde login` names one.
bool has_usual_server();

class ServerFlags {
 public:
  void add(std::vector<Flag>& flags,
           const char* help = "Ask this 'gpusonde serve', and log in nowhere");
  // For a command that needs a server.
  void add_required(std::vector<Flag>& flags);

  // Without --server or --no-server, takes $GPUSONDE_SERVER, or else that of `gpusonde login`.
  void take_usual();
  // Likewise, and throws UserError if there is none. It reads the token for good, so that a
  // long command outlasts a logout.
  void require();

  bool is_given() const { return url_.has_value(); }
  bool is_usual() const { return is_usual_; }
  const std::string& url() const { return url_.value(); }
  ServerQuestion question(const std::string& path, const std::optional<std::string>& json = {},
                          const char* method = nullptr) const;
  std::string ask(const std::string& path, const std::optional<std::string>& json = {},
                  const char* method = nullptr) const {
    return ask_server(question(path, json, method));
  }

 private:
  void add_url_and_token(std::vector<Flag>& flags, const char* help);
  std::string token() const;

  std::optional<std::string> url_;
  std::string token_file_;
  std::optional<std::string> kept_token_;
  bool is_refused_ = false;
  bool is_usual_ = false;
};

}  // namespace gpusonde::cli
