// Small file operations. `what` names the file's role in an error: "the state file".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace gpusonde {

std::string error_text(int error_number);

// Returns false, with errno set, if not all of it could be written.
bool write_all(int descriptor, std::string_view content);

// These throw UserError, naming the file and the cause.
std::string read_file(const std::string& path, std::string_view what, size_t limit);
std::optional<std::string> read_file_if_present(const std::string& path, std::string_view what,
                                                size_t limit);
// As read_file, for a file that people write: UTF-16 is refused by name.
std::string read_text_file(const std::string& path, std::string_view what, size_t limit);
std::string read_descriptor(int descriptor, const std::string& name, size_t limit);

// Readers see the old content or the new, even after a crash. The caller holds the file's lock.
// Without `syncs`, that does not hold for a loss of power.
void replace_file(const std::string& path, std::string_view what, std::string_view content,
                  bool syncs = true);

// As replace_file, for a file that others read: it needs no lock, and keeps the file's permissions.
void publish_file(const std::string& path, std::string_view what, std::string_view content);

// Creates the directory and its parents, for the owner alone.
void make_directories(const std::string& path);

// Held until the descriptor is closed. Empty if another process still has it at the deadline.
Descriptor lock_file(const std::string& path, Deadline deadline);

}  // namespace gpusonde
