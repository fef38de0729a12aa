// The targets that go through the collectors or the views.
#include "replay.hpp"

#include "base/text.hpp"
#include "engine/probe/probe.hpp"
#include "invariants.hpp"
#include "output/formats/json.hpp"
#include "output/formats/json_read.hpp"
#include "remote/replay.hpp"
#include "targets.hpp"

namespace gpusonde::fuzz {
namespace {

constexpr size_t kMostRuns = 4;

// Not through Engine, which would read files and could open a real transport.
void replay_from(ProbeState state, std::string_view text) {
  static EventLoop loop;
  static PlanCache plans;
  const Manifests& manifests = loaded_plugins().manifests();
  std::shared_ptr<const Transcript> transcript;
  ProbeSettings settings;
  const bool is_usable = accepts([&] {
    transcript = std::make_shared<const Transcript>(parse_transcript(text, "input"));
    SettingsTree tree;
    tree.set("host", "gpu1", "the fuzzer");
    tree.set("runs", "1", "the fuzzer");
    tree.set("collectors", joined(transcript->collectors, ","), "the input");
    settings = compile_settings(tree, manifests, &plans);
  });
  if (!is_usable) return;

  Probe probe(loop, loaded_plugins(), settings, make_replay_transport(loop, transcript),
              transcript);
  Result result;
  for (size_t run = 0; run < std::min(transcript->runs.size(), kMostRuns); ++run)
    result = probe.run_and_wait(state, Deadline::max());
  require_sound_formats(result, manifests);
  require_sound_views({&result});

  const std::string stored = state_to_json(state);
  require(accepts([&] { state_from_json(stored); }), "the next run can read the state", stored);
  const std::string served = "[" + format_json(result) + "]";
  require(accepts([&] { results_from_json(served, manifests); }), "a client can read the result",
          served);
}

}  // namespace

const Plugins& loaded_plugins() {
  // Never unloaded, since libFuzzer reads their counters as it exits.
  static const auto* const plugins = new Plugins({});
  return *plugins;
}

void replay_transcript(std::string_view input) {
  replay_from({}, input);
}

void replay_with_state(std::string_view input) {
  const size_t zero = input.find('\0');
  ProbeState state;
  if (!accepts([&] { state = state_from_json(input.substr(0, zero)); })) return;
  if (zero != std::string_view::npos) replay_from(std::move(state), input.substr(zero + 1));
}

void read_served_results(std::string_view input) {
  std::vector<Result> results;
  if (!accepts([&] { results = results_from_json(input, loaded_plugins().manifests()); })) return;
  std::vector<const Result*> pointers;
  pointers.reserve(results.size());
  for (const Result& result : results) pointers.push_back(&result);
  require_sound_views(pointers);
}

}  // namespace gpusonde::fuzz
