#include "cli/server_flags.hpp"

#include "base/account.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "cli/saved_login.hpp"

namespace gpusonde::cli {
namespace {

AskServer server_client = nullptr;

std::string server_in_environment() {
  return std::string(trimmed(environment_variable("GPUSONDE_SERVER")));
}

}  // namespace

void set_server_client(AskServer client) {
  server_client = client;
}

std::string ask_server(const ServerQuestion& question) {
  if (server_client == nullptr) throw UserError(kNeedsServerUrl);
  if (printable(question.token, question.token.size()) != question.token)
    throw UserError("A token must be one line.");
  return server_client(question);
}

std::string base_url(std::string typed) {
  if (typed.find("://") == std::string::npos) typed.insert(0, "http://");
  typed.erase(std::min(typed.find('#'), typed.size()));
  while (typed.ends_with('/')) typed.pop_back();
  if (typed.find("://") == std::string::npos) throw UserError(kNeedsServerUrl);
  return typed;
}

bool has_usual_server() {
  return !server_in_environment().empty() || SavedLogin::exists();
}

void ServerFlags::add_url_and_token(std::vector<Flag>& flags, const char* help) {
  flags.push_back({"--server", "URL", help, [this](const auto& values) {
                     if (values.size() > 1)
                       throw UserError("--server takes one URL. Ask each shard by itself.");
                     url_ = values.back();
                   }});
  flags.push_back(text_flag("--token-file", "FILE", "A file with the token; or set GPUSONDE_TOKEN",
                            token_file_));
}

void ServerFlags::add(std::vector<Flag>& flags, const char* help) {
  add_url_and_token(flags, help);
  flags.push_back(
      {"--no-server", "", "Ignore GPUSONDE_SERVER and 'gpusonde login'", [this](const auto&) {
         if (url_) throw UserError("Give either --server or --no-server.");
         is_refused_ = true;
       }});
}

void ServerFlags::add_required(std::vector<Flag>& flags) {
  add_url_and_token(flags, "The 'gpusonde serve' (GPUSONDE_SERVER, or that of 'gpusonde login')");
}

void ServerFlags::take_usual() {
  if (url_ || is_refused_) return;
  if (const std::string named = server_in_environment(); !named.empty()) {
    url_ = named;
  } else if (const auto saved = SavedLogin::load()) {
    url_ = saved->server;
  }
  is_usual_ = url_.has_value();
}

void ServerFlags::require() {
  take_usual();
  if (!url_)
    throw UserError(
        "This needs a 'gpusonde serve'. Run 'gpusonde login URL', or give --server URL.");
  kept_token_ = token();
}

// A saved token goes to no other server than its own.
std::string ServerFlags::token() const {
  if (kept_token_) return *kept_token_;
  if (!token_file_.empty()) return read_secret(token_file_, "the token");
  std::string token(trimmed(environment_variable("GPUSONDE_TOKEN")));
  const auto saved = token.empty() ? SavedLogin::load() : std::nullopt;
  return saved && saved->server == base_url(url()) ? saved->token : token;
}

ServerQuestion ServerFlags::question(const std::string& path,
                                     const std::optional<std::string>& json,
                                     const char* method) const {
  return {base_url(url()) + path, token(), json, method};
}

}  // namespace gpusonde::cli
