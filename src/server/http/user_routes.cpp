// Users and their tokens.
#include <algorithm>

#include "base/text.hpp"
#include "server/http/answers.hpp"
#include "server/http/json_body.hpp"

namespace gpusonde::server {
namespace {

Response no_such_user(const std::string& name) {
  return error_answer(404, "There is no user " + in_quotes(name) + ".");
}

void record_of_user(const Call& call, const std::string& user, const char* name,
                    const std::string& words) {
  call.backend.record_change(kServerHost, user, name, call.caller.author(), words);
}

Response token_answer(const User& user, const Users::NewToken& token) {
  return json_answer(json_text({{"name", user.name},
                                {"role", kUserRoleNames.at(static_cast<size_t>(user.role))},
                                {"token", token.secret},
                                {"token_id", token.id}}) +
                         "\n",
                     201);
}

}  // namespace

// The other routes let a wrong token read a server that needs none. A sign-in has to hear of it.
Response get_me(const Call& call) {
  const Caller& caller = call.caller;
  if (caller.has_wrong_token) return unauthorized(kWrongToken);
  Json object{{"role", kUserRoleNames.at(static_cast<size_t>(caller.role))},
              {"has_token", caller.has_token}};
  if (!caller.name.empty()) object["name"] = caller.name;
  return json_answer(json_text(object) + "\n");
}

Response get_users(const Call& call) {
  Json list = Json::array();
  for (const User& user : call.backend.users.all()) {
    if (call.caller.is_admin() || user.name == call.caller.name) list.push_back(user.to_json());
  }
  return json_answer(json_text(list) + "\n");
}

Response post_user(const Call& call) {
  const Json body = fields_of(call, {"name", "role"});
  const std::string name = text_field(body, "name", 100);
  if (!is_user_name(name)) {
    throw UserError(
        "A user's name is that of the account on the GPU hosts: up to 64 letters, digits and ._-@, "
        "and not " +
        in_quotes(name) + ".");
  }
  const std::string role_name = body.contains("role") ? text_field(body, "role", 100) : "user";
  const auto* found = std::find(kUserRoleNames.begin() + 1, kUserRoleNames.end(), role_name);
  if (found == kUserRoleNames.end())
    throw UserError("The role is reader, user or admin, and not " + in_quotes(role_name) + ".");
  const auto role = static_cast<UserRole>(found - kUserRoleNames.begin());
  Users& users = call.backend.users;
  const auto token = users.add(name, role) ? users.add_token(name) : std::nullopt;
  if (!token)
    return error_answer(409, "There is a user " + in_quotes(name) +
                                 " already. 'gpusonde user token " + name + "' makes a new token.");
  if (!call.backend.stores_all()) {
    users.remove(name);
    return not_stored("no user was added");
  }
  record_of_user(call, name, "user-added", name + ", as " + role_name + ".");
  return token_answer({name, role, {}, {}}, *token);
}

Response delete_user(const Call& call) {
  if (!call.backend.users.remove(call.name)) return no_such_user(call.name);
  record_of_user(call, call.name, "user-removed", call.name + ".");
  const auto drop_all = [name = call.name, by = call.caller.author()](
                            reservations::Manager& manager) { manager.drop_all_of(name, by); };
  return call.backend.with_reservations(drop_all) ? Response{204, "", ""}
                                                  : not_stored("a restart may bring the user back");
}

Response post_token(const Call& call) {
  fields_of(call, {});
  if (!call.caller.is_admin() && call.caller.name != call.name)
    return error_answer(403, "Only an admin may make a token for someone else.");
  Users& users = call.backend.users;
  // One whom the proxy has signed in needs a token for the command line.
  if (call.caller.name == call.name && !call.caller.has_token &&
      users.add(call.name, UserRole::kUser))
    record_of_user(call, call.name, "user-added", call.name + ", as user.");
  const auto token = users.add_token(call.name);
  const auto user = users.named(call.name);
  if (!token || !user) return no_such_user(call.name);
  if (!call.backend.stores_all()) {
    users.revoke(call.name, token->id);
    return not_stored("no token was made");
  }
  record_of_user(call, call.name, "token-added", token->id + " of " + call.name + ".");
  return token_answer(*user, *token);
}

Response delete_token(const Call& call) {
  const auto user = call.backend.users.with_token_id(call.name);
  // It is not repeated, since it may be the token itself.
  if (!user) return error_answer(404, "No token has that id. 'gpusonde user list' shows the ids.");
  if (!call.caller.is_admin() && call.caller.name != user->name)
    return error_answer(403, "Only an admin may revoke someone else's token.");
  call.backend.users.revoke(user->name, call.name);
  record_of_user(call, user->name, "token-revoked", call.name + " of " + user->name + ".");
  return call.backend.stores_all() ? Response{204, "", ""}
                                   : not_stored("a restart may bring the token back");
}

}  // namespace gpusonde::server
