#include "support/workspace.hpp"

#include <filesystem>
#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpusonde::test {

namespace fs = std::filesystem;

Workspace::Workspace() {
  environment = {{"HOME", path()}, {"PATH", path("bin") + ":/usr/bin:/bin"}};
  write("bin/help", kNewHelp);
  set_rows(rows(2));
  // This machine's own cards, ports, disks and kernel log are kept out of sight.
  write("bin/dmesg", "#!/bin/sh\n");
  write("bin/df", "#!/bin/sh\necho '/dev/root 100 10 90 10% /'\n");
  write("bin/grep",
        "#!/bin/sh\ncase $3 in /sys/*) exit 2;; esac\nPATH=/usr/bin:/bin exec grep \"$@\"\n");
  fs::create_symlink(SOURCE_DIR "/tests/support/nvidia-smi", path("bin/nvidia-smi"));
}

std::string Workspace::path(const std::string& name) const {
  return name.empty() ? directory_.path() : directory_.path() + "/" + name;
}

std::string Workspace::write(const std::string& name, const std::string& content) const {
  make_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << content;
  fs::permissions(path(name), fs::perms::owner_all);
  return path(name);
}

std::string Workspace::read(const std::string& name) const {
  return read_file_if_present(path(name), "the file", 1U << 30U).value_or("");
}

bool Workspace::has(const std::string& name) const {
  return fs::exists(path(name));
}

void Workspace::on_query(const std::string& code) const {
  write("bin/behaviour", "case $1 in --query-gpu=*)\n" + code + "\n;; esac\n");
}

std::string Workspace::make_key(const std::string& name, const Words& options,
                                const std::string& passphrase) const {
  make_directories(fs::path(path(name)).parent_path());
  const Ended made =
      run(Words{"ssh-keygen", "-q", "-a", "2", "-C", "test", "-N", passphrase, "-f", path(name)} +
          options);
  EXPECT_EQ(made.code, 0) << made.err;
  return path(name);
}

std::string Workspace::fingerprint_of(const std::string& key) const {
  return split(run({"ssh-keygen", "-lf", path(key + ".pub")}).out, " ").at(1);
}

Ended Workspace::run(const Words& command, const std::string& input) const {
  return Process(command, environment, input).wait();
}

Ended Workspace::check_local(const Words& arguments) const {
  return gpusonde(Words{"check", "--local"} + kOnlyGpus + arguments);
}

void Workspace::use_fake_resolver() {
  environment["LD_PRELOAD"] = module_path("fake_resolver");
  environment["ASAN_OPTIONS"] = "verify_asan_link_order=0";
}

std::string outcome_of(const Ended& ended) {
  EXPECT_EQ(ended.err, "");
  const nlohmann::json result = ended.json();
  if (result.contains("error")) return result["error"];
  const nlohmann::json& gpus = result["collectors"]["gpus"];
  const std::string outcome = gpus["outcome"];
  return gpus.contains("reason") ? outcome + "/" + gpus.value("reason", "") : outcome;
}

std::string message_of(const Ended& ended) {
  return ended.json()["collectors"]["gpus"].value("message", "");
}

}  // namespace gpusonde::test
