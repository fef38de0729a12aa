#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/scratch_directory.hpp"
#include "support/process.hpp"
#include "support/samples.hpp"

namespace gpusonde::test {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

inline const std::string kProgram = BINARY_DIR "/bin/gpusonde";

// For tests of all but the collectors. This machine's uptime must not matter to them.
inline const Words kOnlyGpus{"--collector", "gpus", "--set", "collector:gpus:boot-grace=0"};

inline std::string module_path(const std::string& name) {
  return BINARY_DIR "/tests/modules/" + name + ".so";
}

// A directory that is one test's HOME, with a stand-in nvidia-smi for two healthy GPUs in bin/.
class Workspace {
 public:
  Workspace();

  std::string path(const std::string& name = "") const;
  // Returns the path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;
  bool has(const std::string& name) const;

  void set_rows(const std::string& text) const { write("bin/rows", text); }
  // Shell code that the stand-in runs for a query, before it prints the rows.
  void on_query(const std::string& code) const;

  // Makes NAME and NAME.pub, and returns the path of the first.
  std::string make_key(const std::string& name, const Words& options = {"-t", "ed25519"},
                       const std::string& passphrase = "") const;
  std::string fingerprint_of(const std::string& key) const;

  Ended run(const Words& command, const std::string& input = "") const;
  Ended gpusonde(const Words& arguments) const { return run(Words{kProgram} + arguments); }
  Ended check_local(const Words& arguments = {}) const;

  // Has programs ask tests/modules/fake_resolver.c for names.
  void use_fake_resolver();

  Environment environment;

 private:
  ScratchDirectory directory_;
};

// The outcome and reason of `gpus` in a JSON result, as "failed/hung" or "ok".
std::string outcome_of(const Ended& ended);
std::string message_of(const Ended& ended);

}  // namespace gpusonde::test
