// Recordings of real GPUs, played by the stand-in nvidia-smi. They are not part of the repository.
#include <filesystem>

#include "base/text.hpp"
#include "support/recordings.hpp"

namespace gpusonde::test {
namespace {

namespace fs = std::filesystem;

using Sample = Fields;

nlohmann::json expected_from(const Sample& sample, const std::string& slowdown_field) {
  nlohmann::json expected{
      {"model", sample.at("name")},
      {"slowdown", sample.at(slowdown_field) == "Active" ? "active" : "not-active"}};
  for (const auto& [output, field] :
       Sample{{"index", "index"},
              {"utilization", "utilization.gpu"},
              {"memory-used", "memory.used"},
              {"memory-total", "memory.total"},
              {"temperature", "temperature.gpu"},
              {"power", "power.draw"},
              {"ecc-errors", "ecc.errors.uncorrected.volatile.total"}}) {
    if (!sample.at(field).starts_with('[')) expected[output] = std::stod(sample.at(field));
  }
  return expected;
}

void check_sample(const std::string& help, const Sample& sample) {
  const std::string& fields =
      sample.contains("clocks_event_reasons.hw_slowdown") ? kNewFields : kOldFields;
  Words cells;
  for (const std::string& field : split(fields, ",")) cells.push_back(sample.at(field));
  const Workspace workspace;
  workspace.write("bin/help", help);
  workspace.set_rows(joined(cells, ", ") + "\n");

  const Ended ended = workspace.check_local({"--format", "json"});
  EXPECT_EQ(ended.code, 0) << ended.out;
  EXPECT_EQ(workspace.read("bin/calls"),
            "--help-query-gpu\n--query-gpu=" + fields + " --format=csv,noheader,nounits\n");
  nlohmann::json read = ended.json()["collectors"]["gpus"]["instances"][sample.at("uuid")];
  if (read.contains("memory-used")) {
    EXPECT_NEAR(read["memory-used-percent"].get<double>(),
                100 * std::stod(sample.at("memory.used")) / std::stod(sample.at("memory.total")),
                0.006);
    read.erase("memory-used-percent");
  }
  EXPECT_EQ(read, expected_from(sample, split(fields, ",").at(8)));
}

TEST(Corpus, EveryLinuxCaptureGivesTheValuesThatItHolds) {
  SKIP_WITHOUT_CORPUS();
  size_t captures = 0;
  for (const fs::path& path :
       fs::recursive_directory_iterator(kCorpus / "utkuozdemir_nvidia_gpu_exporter")) {
    const std::string name = path.filename();
    if (!name.starts_with("linux-") && !name.starts_with("output_ubuntu")) continue;
    SCOPED_TRACE(name);
    const Capture capture = read_capture(path);
    EXPECT_EQ(capture.samples.size(), name.starts_with("linux-") ? 2 : 1);  // Idle and under load.
    for (const Sample& sample : capture.samples) check_sample(capture.help, sample);
    ++captures;
  }
  EXPECT_GE(captures, 5);
}

}  // namespace
}  // namespace gpusonde::test
