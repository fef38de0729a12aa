// A file of hosts as people and programs write it: a plain list, or a table with a host column.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpusonde {

struct HostFile {
  std::string name;  // As messages show it.
  std::vector<std::string_view> lines;
  // Takes names and ranges, and where they stand. Throws UserError for what is no host.
  std::function<void(std::string_view expression, const std::string& origin)> add;

  // The line without its comment, and without the empty cells that a spreadsheet puts after it.
  std::string_view content(size_t index) const {
    const std::string_view line = lines[index].substr(0, lines[index].find('#'));
    return trimmed(line.substr(0, line.find_last_not_of(",; \t") + 1));
  }

  // The first line with content from `index` on, or the number of lines.
  size_t next_content(size_t index) const {
    while (index < lines.size() && content(index).empty()) ++index;
    return index;
  }

  std::string origin(size_t index) const {
    return "line " + std::to_string(index + 1) + " of " + name;
  }

  [[noreturn]] void refuse(size_t index, const std::string& why) const {
    throw UserError("At " + origin(index) + ": " + why);
  }
};

// Returns false, and adds nothing, if the file has no header that names a host column.
bool read_host_table(const HostFile& file);

// Every word is a host. Refuses a file whose words look like the cells of a table.
void read_plain_hosts(const HostFile& file);

}  // namespace gpusonde
