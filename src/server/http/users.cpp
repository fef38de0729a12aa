#include "server/http/users.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/secrets.hpp"
#include "server/notify/stored.hpp"

namespace gpusonde::server {
namespace {

constexpr const char* kUserKind = "user";
constexpr int kUserVersion = 1;
constexpr size_t kMostTokens = 50;

// A token is 160 random bits, so a slow or salted hash would add nothing.
std::string hash_of_token(std::string_view secret) {
  const std::string digest = digest_of({secret});
  return fmt::format("{:02x}",
                     fmt::join(std::vector<unsigned char>(digest.begin(), digest.end()), ""));
}

}  // namespace

bool is_user_name(std::string_view name) {
  return is_made_of(name, "._-@") && name.size() <= 64 && name.find_first_of(".-") != 0;
}

Json User::to_json() const {
  Json object{{"name", name},
              {"role", kUserRoleNames.at(static_cast<size_t>(role))},
              {"created", format_time(created)},
              {"tokens", Json::array()}};
  for (const Token& token : tokens)
    object["tokens"].push_back({{"id", token.id}, {"created", format_time(token.created)}});
  return object;
}

Users::Users(store::StateStore& state) : state_(state) {
  notify::read_each(state, kUserKind, [&](const std::string& name, const Json& stored) {
    const auto created = [](const Json& one) {
      return parse_time(one.value("created", "")).value_or(Time());
    };
    const auto* role = std::ranges::find(kUserRoleNames, stored.value("role", ""));
    User user{name,
              role == kUserRoleNames.end() ? UserRole::kReader
                                           : static_cast<UserRole>(role - kUserRoleNames.begin()),
              created(stored),
              {}};
    for (const Json& token : stored.at("tokens"))
      user.tokens.push_back({token.at("id"), token.at("hash"), created(token)});
    for (const User::Token& token : user.tokens) names_by_hash_[token.hash] = name;
    users_[name] = std::move(user);
  });
}

std::vector<User> Users::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<User> all;
  all.reserve(users_.size());
  for (const auto& [name, user] : users_) all.push_back(user);
  return all;
}

std::optional<User> Users::named(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  return found == users_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<User> Users::with_token(std::string_view secret) const {
  const std::string hash = hash_of_token(secret);
  const std::lock_guard lock(mutex_);
  const auto found = names_by_hash_.find(hash);
  return found == names_by_hash_.end() ? std::nullopt : std::optional(users_.at(found->second));
}

std::optional<User> Users::with_token_id(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, user] : users_) {
    if (std::ranges::count(user.tokens, id, &User::Token::id) > 0) return user;
  }
  return std::nullopt;
}

bool Users::add(const std::string& name, UserRole role) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = users_.try_emplace(name, User{name, role, wall_time(), {}});
  if (is_new) store(entry->second);
  return is_new;
}

bool Users::remove(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto entry = users_.extract(name);
  if (!entry) return false;
  for (const User::Token& token : entry.mapped().tokens) names_by_hash_.erase(token.hash);
  state_.put({{kUserKind, name, nullptr}});
  return true;
}

std::optional<Users::NewToken> Users::add_token(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  if (found == users_.end()) return std::nullopt;
  User& user = found->second;
  if (user.tokens.size() >= kMostTokens)
    throw UserError(fmt::format("{} has {} tokens already. Revoke some.", name, kMostTokens));
  NewToken token{random_hex(6), random_hex(20)};
  user.tokens.push_back({token.id, hash_of_token(token.secret), wall_time()});
  names_by_hash_[user.tokens.back().hash] = name;
  store(user);
  return token;
}

void Users::revoke(const std::string& name, const std::string& token_id) {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  if (found == users_.end()) return;
  std::vector<User::Token>& tokens = found->second.tokens;
  const auto token = std::ranges::find(tokens, token_id, &User::Token::id);
  if (token == tokens.end()) return;
  names_by_hash_.erase(token->hash);
  tokens.erase(token);
  store(found->second);
}

void Users::store(const User& user) {
  Json stored = user.to_json();
  stored["version"] = kUserVersion;
  for (size_t i = 0; i < user.tokens.size(); ++i) stored["tokens"][i]["hash"] = user.tokens[i].hash;
  state_.put({notify::stored_as(kUserKind, user.name, stored)});
}

}  // namespace gpusonde::server
