// The console and the OpenAPI file. cmake/embed.cmake puts them into the program.
#pragma once

#include <span>
#include <string_view>

namespace gpusonde::server {

struct Asset {
  std::string_view name;
  std::string_view bytes;
};

std::span<const Asset> assets();

}  // namespace gpusonde::server
