// For seeded random tests.
#pragma once

#include <rapidcheck.h>

#include <functional>
#include <string>
#include <vector>

namespace gpusonde::test {

// The seed is fixed unless RC_PARAMS names another. The sanitizers make each case far slower.
inline bool holds(const std::function<void()>& property) {
  const std::string cases = IS_SANITIZED ? "100" : "300";
  setenv("RC_PARAMS", ("seed=20261225 max_success=" + cases).c_str(), 0);
  return rc::check(property);
}

inline size_t below(size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, limit));
}

inline std::string any_bytes() {
  return *rc::gen::arbitrary<std::string>();
}

// Mostly valid text reaches deeper into a parser than random bytes do.
inline std::string damaged(std::string text) {
  const std::vector<std::string> pieces{",", "\n", "\r", "[",   "]",    "\"",   "\\",
                                        "|", "-",  "=",  "nan", "\xff", "\x1b", "9999999999999"};
  for (size_t edits = 1 + below(4); edits > 0; --edits) {
    const size_t at = below(text.size() + 1);
    text.replace(at, below(12), below(4) == 0 ? any_bytes() : pieces[below(pieces.size())]);
  }
  return text;
}

}  // namespace gpusonde::test
