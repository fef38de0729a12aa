// Requests as plain commands, one after another. docs/ssh.md says what that gives up.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/event_loop.hpp"
#include "remote/shell.hpp"

namespace gpusonde {

// What is read at the start of a run, to learn the boot id and the uptime.
const Template& boot_template();
// Collectors that only list devices do without it, so that theirs are the only commands.
bool needs_boot(const std::vector<const Manifest*>& manifests);

// `host` is for the trace.
std::unique_ptr<Transport> make_plain_transport(EventLoop& loop, std::string host,
                                                std::unique_ptr<Shell> shell,
                                                std::vector<const Manifest*> manifests,
                                                Seconds timeout);

}  // namespace gpusonde
