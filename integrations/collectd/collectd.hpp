// collectd's plugin interface. These headers are under the MIT licence.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

extern "C" {
#include <collectd/core/daemon/plugin.h>
}

namespace collectd {

using Json = nlohmann::json;

inline constexpr const char* kPlugin = "gpusonde";

// Into one of collectd's fixed fields, cut between characters.
inline void copy_text(std::span<char> field, std::string_view text) {
  size_t size = std::min(text.size(), field.size() - 1);
  while (size > 0 && size < text.size() &&
         (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U)
    --size;
  field[text.copy(field.data(), size)] = '\0';
}

// A part of an identifier, which writers also use as a file name.
inline void copy_name(std::span<char> field, std::string name) {
  const auto is_odd = [](char c) {
    return !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
             c == '-' || c == '.' || c == ':');
  };
  std::replace_if(name.begin(), name.end(), is_odd, '_');
  copy_text(field, name);
}

}  // namespace collectd
