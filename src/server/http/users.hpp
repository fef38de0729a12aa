// The server's users and their tokens, of which only hashes are kept. Any thread may use it.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "output/formats/json_value.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::server {

// Each may do all that those before it may.
enum class UserRole { kNobody, kReader, kUser, kAdmin };
inline constexpr std::array<std::string_view, 4> kUserRoleNames{"nobody", "reader", "user",
                                                                "admin"};

// As accounts are named, so that it can be matched to the owners of processes.
bool is_user_name(std::string_view name);

struct User {
  struct Token {
    std::string id;
    std::string hash;
    Time created;
  };

  std::string name;
  UserRole role = UserRole::kUser;
  Time created;
  std::vector<Token> tokens;

  // Without the hashes.
  Json to_json() const;
};

class Users {
 public:
  struct NewToken {
    std::string id;
    std::string secret;
  };

  explicit Users(store::StateStore& state);

  std::vector<User> all() const;
  std::optional<User> named(const std::string& name) const;
  std::optional<User> with_token(std::string_view secret) const;
  std::optional<User> with_token_id(const std::string& id) const;

  // Each returns false or nothing if the name is taken or unknown, and else passes its change to
  // the store.
  bool add(const std::string& name, UserRole role);
  bool remove(const std::string& name);
  // Throws UserError if the user has too many.
  std::optional<NewToken> add_token(const std::string& name);
  void revoke(const std::string& name, const std::string& token_id);

 private:
  void store(const User& user);

  store::StateStore& state_;
  mutable std::mutex mutex_;
  std::map<std::string, User> users_;
  std::map<std::string, std::string> names_by_hash_;
};

}  // namespace gpusonde::server
