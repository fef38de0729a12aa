#include "remote/runner_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "remote/request.hpp"

namespace gpusonde {
namespace {

// Without quotes, safety rests on two things: `set -f` stops globbing, and nothing that was read
// is expanded as a word before v has found it to hold only harmless characters.
//
//   v CLASS   succeeds if $z is not too long and has only characters of the class (one at least)
//   x WORDS   runs a program; says its process id before, and its exit code after
//   f PATHS   reads files
//   q         answers the request that has been read
constexpr std::string_view kFunctions =
    "v(){{ [ ${{#z}} -gt 0 -a ${{#z}} -le {longest} ]||return;"
    "while case $z in [$1]*);;*)false;;esac;do z=${{z#?}};done;[ ${{#z}} = 0 ];}};"
    "x(){{ (read p z </proc/self/stat;echo $m pid $p >&2;exec ${{T:+timeout -s KILL $t}} $@ "
    "</dev/null);echo $m exit $? >&2;}};"
    "f(){{ (set +f;set -- $@;set -f;x grep -aH ^ $@);}};";

constexpr std::string_view kHello =
    "T=$(command -v timeout);Z=$(command -v gzip);"
    "read b </proc/sys/kernel/random/boot_id;read u z </proc/uptime;"
    "z=${{b:--}};echo {hello}{version} $z ${{u:--}} ${{Z:+gzip}};echo {hello}{version} >&2;";

constexpr std::array<std::string_view, kMostArguments> kVariables{"a", "b", "c", "d"};

std::string check_of(ArgumentType type, std::string_view variable) {
  switch (type) {
    case ArgumentType::kDigits: return fmt::format("z=${};v 0-9", variable);
    case ArgumentType::kFields: return fmt::format("z=${{{}##.*}};v A-Za-z0-9_.,", variable);
    case ArgumentType::kSegment: return fmt::format("z=${{{}##[.-]*}};v A-Za-z0-9_.:-", variable);
  }
  return "false";
}

// "ID/N) CHECKS && RUN;;". N is the number of arguments, so that none can be added.
std::string branch_of(const Template& pattern) {
  const std::vector<ArgumentType> types = argument_types(pattern);
  std::vector<std::string> arguments;
  std::string checks;
  for (size_t i = 0; i < types.size(); ++i) {
    arguments.push_back(fmt::format("${{{}}}", kVariables.at(i)));
    checks += fmt::format("{{ {};}}&&", check_of(types[i], kVariables.at(i)));
  }
  std::string filter;
  for (const std::string& expression : pattern.filter) filter += " -e " + expression;
  if (!filter.empty()) filter = "|grep -a" + filter;
  if (pattern.last_lines > 0) filter += fmt::format("|tail -n {}", pattern.last_lines);
  return fmt::format("{}/{}){}k=&&{} {}{};;", pattern.id, std::string(types.size(), 'x'), checks,
                     pattern.reads_files ? "f" : "x", fill_template(pattern, arguments), filter);
}

// Moves the folders and words that the branches repeat into variables, and returns their
// definitions. Each connection keeps buffers of the script's size, and dropbear limits it.
std::string abbreviate(const std::vector<const Template*>& templates, std::string& branches) {
  constexpr size_t kReferenceBytes = 4;
  constexpr size_t kLeastSaving = 40;
  std::map<std::string_view, size_t> counts;
  for (const Template* pattern : templates) {
    for (const std::string& expression : pattern->filter) ++counts[expression];
    for (const std::string_view word : pattern->words) {
      for (size_t end = 1; end <= std::min(word.find('{'), word.size()); ++end) {
        if (end == word.size() || word[end - 1] == '/') ++counts[word.substr(0, end)];
      }
    }
  }
  std::string definitions;
  char name = 'A';
  // Backwards, so that a folder comes after those inside it. T is the runner's own.
  for (auto one = counts.rbegin(); one != counts.rend() && name < 'T'; ++one) {
    const auto [text, count] = *one;
    if (count * text.size() < count * kReferenceBytes + text.size() + kLeastSaving) continue;
    definitions += fmt::format("{}={};", name, text);
    branches =
        replaced(std::move(branches), " " + std::string(text), fmt::format(" ${{{}}}", name++));
    for (auto& [start, uses] : counts)
      uses -= text.starts_with(start) && (start == text || start.ends_with('/')) ? count : 0;
  }
  return definitions;
}

std::string search_path(const std::vector<const Template*>& templates,
                        std::vector<std::string> directories) {
  directories.emplace_back("${PATH:-/usr/bin:/bin}");
  for (const Template* pattern : templates) {
    for (const std::string& directory : pattern->search) {
      if (std::find(directories.begin(), directories.end(), directory) == directories.end()) {
        directories.push_back(directory);
      }
    }
  }
  return joined(directories, ":");
}

}  // namespace

const Template& process_check_template() {
  static const Template check = [] {
    Template pattern;
    pattern.id = "runner.process";
    pattern.words = {"{digits}"};
    return pattern;
  }();
  return check;
}

std::string runner_script(const std::vector<const Template*>& templates,
                          const std::vector<std::string>& search_first) {
  std::string branches = process_check_template().id +
                         "/x)z=$a;v 0-9&&k=&&(set +f;x grep -ahsw $a /proc/[0-9]*/stat);;";
  for (const Template* pattern : templates) branches += branch_of(*pattern);
  const std::string variables = abbreviate(templates, branches);
  return fmt::format("PATH={};export PATH LC_ALL=C;set -f;{}", search_path(templates, search_first),
                     variables) +
         fmt::format(kFunctions, fmt::arg("longest", kLongestArgument)) +
         fmt::format(kHello, fmt::arg("hello", kRunnerHello), fmt::arg("version", kRunnerVersion)) +
         "q(){ k=1;case ${n#+}/${a:+x}${b:+x}${c:+x}${d:+x} in " + branches +
         "esac;case $k in 1)echo $m refused >&2;esac;};"
         "while read -r m t n a b c d;do z=$m;v 0-9a-f||exit;z=$t;v 0-9||exit;"
         "case $n in +*)q|gzip;;*)q;esac;echo $m;done";
}

std::string runner_command(const std::string& script) {
  return "exec sh -c '" + script + "'";
}

}  // namespace gpusonde
