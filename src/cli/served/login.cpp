// gpusonde login and gpusonde logout.
#include <unistd.h>

#include "base/account.hpp"
#include "base/files.hpp"
#include "base/secrets.hpp"
#include "cli/output.hpp"
#include "cli/saved_login.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"
#include "cli/terminal.hpp"

namespace gpusonde::cli {
namespace {

class Login final : public AskingCommand {
 public:
  std::vector<Flag> flags() override {
    return {list_flag("url", "[URL]", "The 'gpusonde serve'. Without it, says who you are", urls_),
            text_flag("--token-file", "FILE", "Read the token from this file instead of asking",
                      token_file_)};
  }

  std::string examples() const override {
    return "  gpusonde login monitor.example.org:9840\n"
           "  gpusonde login https://monitor.example.org --token-file token\n\n"
           "An admin makes your token with 'gpusonde user add NAME'. It is kept in\n"
           "~/.config/gpusonde/login.json, and sent to no other server.\n";
  }

 private:
  int ask_and_print() override {
    if (urls_.size() > 1)
      throw UserError(
          "Give only the URL. gpusonde then asks for the token, which keeps it out of your shell's "
          "history.");
    const auto login = urls_.empty() ? SavedLogin::load() : SavedLogin{base_url(urls_[0]), token()};
    if (!login)
      throw UserError("You are not logged in. Name the server, as in: gpusonde login monitor:9840");
    const Json me = ask_who(*login);
    const std::string role = shown_field(me, "role");
    if (role.empty()) throw UserError(kUnusableAnswer);
    if (!urls_.empty()) login->save();
    print("Logged in to " + login->server + " as " +
          (me.contains("name") ? shown_field(me, "name") + " (" + role + ")" : role) + ".\n");
    if (role == "reader")
      print("A reader cannot reserve. For that, get a token of your own from an admin.\n");
    return 0;
  }

  static Json ask_who(const SavedLogin& login) {
    try {
      return Json::parse(ask_server({login.server + "/api/v1/me", login.token}));
    } catch (const ServerError& error) {
      if (error.status != 401) throw;
      throw UserError(login.server +
                      " does not know that token. An admin makes one with 'gpusonde user add NAME' "
                      "or 'gpusonde user token NAME'.");
    }
  }

  std::string token() const {
    if (!token_file_.empty()) return read_secret(token_file_, "the token");
    std::optional<std::string> typed = environment_variable("GPUSONDE_TOKEN");
    if (typed->empty()) {
      typed = isatty(STDIN_FILENO) != 0 ? ask_on_terminal("Token: ", false)
                                        : read_descriptor(STDIN_FILENO, "the standard input", 4096);
    }
    if (!typed) throw UserError("No token was given.");
    const std::vector<std::string_view> lines = lines_of(*typed);
    return std::string(lines.empty() ? "" : trimmed(lines.front()));
  }

  std::vector<std::string> urls_;
  std::string token_file_;
};

class Logout final : public Command {
 public:
  std::vector<Flag> flags() override { return {}; }

  std::string examples() const override {
    return "  gpusonde logout\n\nThe token stays valid. 'gpusonde user revoke' ends it.\n";
  }

  int run() override {
    const std::string file = SavedLogin::path();
    const bool was_saved = SavedLogin::exists();
    if (was_saved && ::unlink(file.c_str()) != 0)
      throw UserError("Cannot remove " + in_quotes(file) + ": " + error_text(errno) + ".");
    print(was_saved ? "Logged out.\n" : "You were not logged in.\n");
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> make_login() {
  return std::make_unique<Login>();
}

std::unique_ptr<Command> make_logout() {
  return std::make_unique<Logout>();
}

}  // namespace gpusonde::cli
