#include "model/fact.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {

void Facts::add(std::string_view instance, bool is_use, std::string_view name,
                std::string_view label, std::string_view value) {
  constexpr size_t kUsualBytes = 1900;
  if (size_++ == 0) packed_.reserve(kUsualBytes);
  packed_ += is_use ? 'u' : 'i';
  for (const std::string_view text : {instance, name, label, value})
    packed_.append(text.substr(0, 2 * limits::kNameBytes)) += '\0';
}

std::vector<Fact> Facts::all() const {
  std::string_view rest = packed_;
  const auto take = [&](size_t limit) {
    const std::string_view text = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(text.size() + 1);
    return printable(text, limit);
  };
  std::vector<Fact> facts(size_);
  for (Fact& fact : facts) {
    fact.is_use = rest.front() == 'u';
    rest.remove_prefix(1);
    fact.instance = take(limits::kNameBytes);
    fact.name = take(40);
    fact.label = take(40);
    fact.value = take(64);
  }
  return facts;
}

}  // namespace gpusonde
