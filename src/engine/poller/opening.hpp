// Opening many probes, and opening them again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/probe/engine.hpp"

namespace gpusonde {

// Applies the ssh configuration to each. Gives the errors, by position.
std::map<size_t, std::string> complete_targets(Engine& engine, std::vector<ProbeSettings>& probes);

// USER@HOST:PORT
std::string login_of(const Target& target);
// The host's name, or its login where several probes share that.
std::vector<std::string> names_of(const std::vector<ProbeSettings>& probes);
void name_result(Result& result, const std::string& name, const Target& target);

// The runs that may be under way, given the descriptors that kept connections take and `spare`.
// Throws UserError if there are too few.
size_t room_for_logins(const std::vector<ProbeSettings>& probes, bool keeps_connections,
                       size_t spare);

bool can_keep_connection(const ProbeSettings& one, const ProbeSettings& other);
bool has_same_slots(const ProbeSettings& one, const ProbeSettings& other);

// How long to wait before trying again at once, if a busy sshd has shed the connection.
std::optional<Seconds> pause_if_shed(const Result& result, unsigned& retries, double chance);

}  // namespace gpusonde
