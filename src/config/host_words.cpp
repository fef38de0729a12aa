#include "config/host_words.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kLongestTitle = 200;
// Best first. sinfo's NODES is a count, beside NODELIST.
constexpr std::string_view kHostTitles =
    "hostname host-name hostnames host fqdn dnsname nodelist nodename servername machinename "
    "computername hosts node server machine computer workstation device system name nodes servers "
    "machines workstations ipaddress ip "
    "address";
constexpr std::string_view kTitlesThatNameHostsToo =
    "node server machine computer workstation device system";
constexpr std::string_view kOtherTitles =
    "address age cluster comment comments count cpus description gpu gputype gpus gres id "
    "inventory ip "
    "ipaddress list location memory model note notes os owner partition port rack reason role "
    "roles room serial site state status team type user version";

std::optional<size_t> position_among(std::string_view word, std::string_view words) {
  const std::string wanted = lower_case(word);
  for (size_t start = 0; start < words.size();) {
    const size_t end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == wanted) return start;
    start = end + 1;
  }
  return std::nullopt;
}

// "HostName" for "Host Name (DNS)".
std::string bare_title(std::string_view word) {
  std::string title(word.substr(0, word.find('(')));
  std::erase_if(title, [](char c) { return c == ' ' || c == '_' || c == '"'; });
  if (title.ends_with(':')) title.pop_back();
  return title;
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view words) {
  return position_among(word, words).has_value();
}

std::optional<size_t> host_title_rank(std::string_view word) {
  return position_among(bare_title(word), kHostTitles);
}

bool is_surely_host_title(std::string_view word, bool is_at_top) {
  return host_title_rank(word) && !is_one_of(word, kTitlesThatNameHostsToo) &&
         (is_at_top || is_capitalised(word));
}

bool is_plural_of_hosts(std::string_view word) {
  return is_one_of(word, "hosts nodes servers machines workstations");
}

bool is_other_title(std::string_view word) {
  return is_one_of(bare_title(word), kOtherTitles);
}

bool is_capitalised(std::string_view word) {
  return !word.empty() && word.front() >= 'A' && word.front() <= 'Z';
}

bool is_like_sentence(std::string_view line) {
  if (!is_capitalised(line) || line.find("  ") != std::string_view::npos) return false;
  const std::vector<std::string> words =
      split(line.substr(0, std::min(line.find_first_of(",;|\t"), kLongestTitle)), " ");
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return !is_capitalised(word) && !is_numbered_host(word);
  });
}

bool is_like_host_list(std::string_view text) {
  return is_made_of(text, "._-+@:%[],/ ");
}

bool is_ip_address(std::string_view word) {
  const std::string address(word.substr(0, word.find('%')));
  in6_addr bytes{};
  return inet_pton(AF_INET, address.c_str(), &bytes) == 1 ||
         inet_pton(AF_INET6, address.c_str(), &bytes) == 1;
}

bool is_numbered_host(std::string_view word) {
  if (!is_like_host_list(word)) return false;
  const bool has_digit = word.find_first_of("0123456789") != std::string_view::npos;
  const bool has_letter = lower_case(word) != upper_case(word);
  return (has_digit && has_letter) || is_ip_address(word);
}

std::string stem_of(std::string_view word) {
  std::string stem = lower_case(word.substr(0, word.find('[')));
  std::erase_if(stem, [](char c) { return c >= '0' && c <= '9'; });
  return stem;
}

bool is_kubernetes_state(std::string_view word) {
  return word == "Ready" || word == "NotReady";
}

bool is_slurm_state(std::string_view word) {
  // sinfo marks a node that does not answer with *, and one that is powered off with ~.
  return is_one_of(word.substr(0, word.find_first_of("*~")),
                   "idle alloc allocated mix mixed drain drained draining drng down infinite");
}

}  // namespace gpusonde
