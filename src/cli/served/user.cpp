// gpusonde user: a server's users and their tokens.
#include <algorithm>

#include "base/url.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde::cli {
namespace {

std::string users_table(const Json& users) {
  if (users.empty()) return "There are no users. Add one with 'gpusonde user add NAME'.\n";
  Grid grid;
  grid.add({"USER", "ROLE", "TOKENS"});
  for (const Json& user : users) {
    std::vector<std::string> tokens;
    for (const Json& token : user.at("tokens"))
      tokens.push_back(shown_field(token, "id") + " (" +
                       printable(token.value("created", "").substr(0, 10), 30) + ")");
    grid.add({shown_field(user, "name"), shown_field(user, "role"), joined(tokens, ", ")});
  }
  return grid.text();
}

class UserCommand final : public AskingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        list_flag("words", "ACTION [NAME]",
                  "list, add NAME, remove NAME, token NAME or revoke TOKEN-ID", words_),
        {"--admin", "", "The new user may change everything",
         [this](const auto&) { role_ = "admin"; }},
        {"--reader", "", "The new user may only read",
         [this](const auto&) {
           if (std::exchange(role_, "reader") != "user")
             throw UserError("Give either --admin or --reader.");
         }},
        text_flag("--format", "FORMAT", "text (the default) or json", format_)};
    server_.add_required(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde user add ada --server monitor:9840 --token-file admin-token\n"
           "  gpusonde user token ada\n"
           "  gpusonde user revoke 3fa94c1d02be\n\n"
           "NAME is the user's account on the GPU hosts. add and token print a new token,\n"
           "which cannot be shown again. remove also drops the user's reservations.\n";
  }

 private:
  int ask_and_print() override {
    check_format(format_, {"text", "json"});
    const std::string action = words_.empty() ? "list" : words_.front();
    const std::vector<std::string> actions{"list", "add", "remove", "token", "revoke"};
    if (std::ranges::count(actions, action) == 0)
      throw UserError("There is no action " + in_quotes(action) +
                      ". There are: " + joined(actions, ", ") + ".");
    if (action == "list" ? words_.size() > 1 : words_.size() != 2)
      throw UserError("'" + action + "' takes " +
                      (action == "list" ? "no name." : "one name or id."));
    if (action != "add" && role_ != "user") throw UserError("Only 'add' takes a role.");
    server_.require();
    if (action == "list") {
      const Json users = Json::parse(server_.ask("/api/v1/users"));
      print(format_ == "json" ? json_text(users) + "\n" : users_table(users));
    } else if (action == "add") {
      print_token(server_.ask("/api/v1/users", json_text({{"name", words_[1]}, {"role", role_}})));
    } else if (action == "token") {
      print_token(server_.ask("/api/v1/users/" + url_encoded(words_[1]) + "/tokens", "{}"));
    } else {
      server_.ask(
          (action == "remove" ? "/api/v1/users/" : "/api/v1/tokens/") + url_encoded(words_[1]), {},
          "DELETE");
      print_to_stderr((action == "remove" ? "Removed " : "Revoked ") + in_quotes(words_[1]) +
                      ".\n");
    }
    return 0;
  }

  void print_token(const std::string& answer) const {
    const Json made = Json::parse(answer);
    if (format_ == "json") return print(json_text(made) + "\n");
    print_to_stderr("The token of " + shown_field(made, "name") + ", for 'gpusonde login " +
                    base_url(server_.url()) + "' and the console. It is shown only now:\n");
    print(shown_field(made, "token") + "\n");
  }

  ServerFlags server_;
  std::vector<std::string> words_;
  std::string role_ = "user";
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_user() {
  return std::make_unique<UserCommand>();
}

}  // namespace gpusonde::cli
