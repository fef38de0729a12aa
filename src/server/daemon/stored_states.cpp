#include "server/daemon/stored_states.hpp"

#include <algorithm>

#include "engine/poller/opening.hpp"

namespace gpusonde::daemon {
namespace {

using Texts = store::StateStore::Texts;

constexpr const char* kProbeKind = "probe";
constexpr const char* kLoginKind = "login";

// The states that no host has taken yet.
class Unclaimed {
 public:
  Unclaimed(Texts states, const Texts& logins) : states_(std::move(states)), logins_(logins) {
    for (const auto& [name, login] : logins) names_by_login_.emplace(login, name);
  }

  void drop(const std::string& name) { states_.erase(name); }

  // The surest match is in the first round. The first release stored no logins, but a name is a
  // login where it is not the host's own.
  Texts::node_type take(const PolledHost& host, int round) {
    const Target& target = host.settings->target;
    const std::string login = login_of(target);
    if (round == 0) {
      const auto own = logins_.find(host.name);
      return own != logins_.end() && own->second == login ? states_.extract(host.name)
                                                          : Texts::node_type();
    }
    if (round == 1) {
      for (auto [at, end] = names_by_login_.equal_range(login); at != end; ++at) {
        if (auto state = states_.extract(at->second)) return state;
      }
      return states_.extract(login);
    }
    if (round == 2) return states_.extract(host.name);
    const bool may_be_its = !logins_.contains(target.host) && (round == 4 || target.ssh.port == 22);
    return may_be_its ? states_.extract(target.host) : Texts::node_type();
  }

  static constexpr int kRounds = 5;

 private:
  Texts states_;
  const Texts& logins_;
  std::multimap<std::string, std::string> names_by_login_;
};

}  // namespace

void StoredStates::expect(const std::vector<PolledHost>& hosts) {
  std::vector<const PolledHost*> added;
  std::map<std::string, std::string> logins;
  for (const PolledHost& host : hosts) {
    const bool is_first = logins.emplace(host.name, login_of(host.settings->target)).second;
    if (is_first && !logins_.contains(host.name)) added.push_back(&host);
  }
  const Texts stored_logins = added.empty() ? logins_ : store_.read(kLoginKind);
  Unclaimed unclaimed(added.empty() ? Texts() : store_.read(kProbeKind), stored_logins);
  for (const auto& [name, login] : logins) {
    if (logins_.contains(name)) unclaimed.drop(name);
  }

  // A later change of one key replaces an earlier one, so the deletions come first.
  std::vector<store::StateStore::Change> changes;
  const auto write = [&](const char* kind, const std::string& name, const std::string& text) {
    changes.push_back({kind, name, [text] { return text; }});
  };
  unloaded_.clear();
  for (int round = 0; round < Unclaimed::kRounds; ++round) {
    std::erase_if(added, [&](const PolledHost* host) {
      Texts::node_type state = unclaimed.take(*host, round);
      if (!state) return false;
      if (state.key() != host->name) {
        changes.insert(changes.begin(),
                       {{kProbeKind, state.key(), nullptr}, {kLoginKind, state.key(), nullptr}});
        write(kProbeKind, host->name, state.mapped());
      }
      unloaded_[host->name] = std::move(state.mapped());
      return true;
    });
  }
  for (const auto& [name, login] : logins) {
    const auto stored = stored_logins.find(name);
    if (stored == stored_logins.end() || stored->second != login) write(kLoginKind, name, login);
  }
  store_.put(std::move(changes));
  logins_ = std::move(logins);
}

ProbeState StoredStates::load(const PolledHost& host) {
  const Texts::node_type stored = unloaded_.extract(host.name);
  try {
    if (stored) return state_from_json(stored.mapped());
  } catch (const UserError& error) {
    log::error("The state of " + host.name + " is damaged (" + error.what() +
               "), so its counts and learned cards start again.");
  }
  return {};
}

void StoredStates::save(const PolledHost& host, const std::shared_ptr<const ProbeState>& state,
                        Result* /*result*/) {
  changes_.push_back({kProbeKind, host.name, [state] { return state_to_json(*state); }});
}

}  // namespace gpusonde::daemon
