#pragma once

#include <string>
#include <string_view>

namespace gpusonde {

// Text that is overwritten when it goes. It never moves, so it leaves no copy behind.
class Secret {
 public:
  explicit Secret(std::string_view text) : text_(text) {}
  Secret(const Secret&) = delete;
  Secret& operator=(const Secret&) = delete;
  ~Secret();

  const char* c_str() const { return text_.c_str(); }
  // Drops the space before the text and around each line, as a key needs after it has been pasted.
  void trim_lines();

 private:
  std::string text_;
};

// SHA-256 of all the parts, to know them again without keeping them.
std::string digest_of(std::initializer_list<std::string_view> parts);

// From the kernel's generator.
std::string random_hex(size_t bytes);

// A file of one word. `what` names it in an error, which never shows it. Throws UserError.
std::string read_secret(const std::string& path, std::string_view what);

// It takes as long wherever the first difference is.
bool is_same_secret(std::string_view given, std::string_view secret);

}  // namespace gpusonde
