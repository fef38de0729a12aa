// What a word in a file of hosts probably is: a host, a column's title, or another column's value.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpusonde {

// For a title of a host column. If a table has several, the one with the lowest rank counts.
std::optional<size_t> host_title_rank(std::string_view word);
// A title of a host column that cannot be taken for a host, as "server" can. Further down in
// a file, "host" may be one as well.
bool is_surely_host_title(std::string_view word, bool is_at_top);
// "rack", "GPUs", "STATUS"
bool is_other_title(std::string_view word);
// As at the end of the title "GPU Servers".
bool is_plural_of_hosts(std::string_view word);

bool is_capitalised(std::string_view word);
// "Our lab", but not "Host Rack" or aligned columns.
bool is_like_sentence(std::string_view line);
// Whether it has only the characters of names, ranges, users and ports.
bool is_like_host_list(std::string_view text);
bool is_ip_address(std::string_view word);
// "gpu1", "gpu[01-04]" or an address. Hosts have other names too, but titles are rarely like these.
bool is_numbered_host(std::string_view word);

// "gpu" for "gpu07" and for "GPU[01-04]".
std::string stem_of(std::string_view word);

// As `kubectl get nodes` and `sinfo` print them.
bool is_kubernetes_state(std::string_view word);
bool is_slurm_state(std::string_view word);

// In any letter case. `words` are in lower case, and separated by spaces.
bool is_one_of(std::string_view word, std::string_view words);

}  // namespace gpusonde
