// The commands of the second program.
#pragma once

#include <memory>

#include "cli/command.hpp"

namespace gpusonde::cli {

std::unique_ptr<Command> make_serve();
std::unique_ptr<Command> make_served_demo();
std::unique_ptr<Command> make_node();
std::unique_ptr<Command> make_silence();
std::unique_ptr<Command> make_login();
std::unique_ptr<Command> make_logout();
std::unique_ptr<Command> make_user();
std::unique_ptr<Command> make_reserve();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_reservations();
std::unique_ptr<Command> make_extend();
std::unique_ptr<Command> make_drop();
std::unique_ptr<Command> make_config();
std::unique_ptr<Command> make_notify_test();
std::unique_ptr<Command> make_history();
std::unique_ptr<Command> make_usage();
std::unique_ptr<Command> make_report();

}  // namespace gpusonde::cli
