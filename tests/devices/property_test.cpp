// Seeded random damage to each reply of a host that has every kind of device.
#include "support/property.hpp"

#include "output/formats/json.hpp"
#include "simulator/fleets.hpp"
#include "support/mixed_site.hpp"

namespace gpusonde::test {
namespace {

TEST(Property, NoDamagedReplyBreaksACollectorOfAMixedSite) {
  const std::vector<simulator::Host> fleet = simulator::department();
  ScriptedHost host({"collectors=default,processes,amdgpu-processes,ram,disks,lustre,system"});
  host.replies.clear();
  const std::vector<std::pair<std::string, Strings>> targets{
      {"amd1",
       {"amd.bus", "amd.cards", "amd.nodes", "amd.sensors", "amd.processes", "amd.programs",
        "amd.dmesg"}},
      {"mig1", {"nvidia.list", "nvidia.mig"}},
      {"spark1", {"nvidia.ram", "linux.resources", "linux.disks"}},
      {"server1", {"linux.lustre"}}};
  EXPECT_TRUE(holds([&] {
    const auto& target = targets[below(targets.size())];
    const std::string& chosen = target.second[below(target.second.size())];
    const auto whole = [&](const std::string& id, const std::string& arguments) {
      if (id == "amd.dmesg")
        return printed("[86000.5] amdgpu 0000:17:00.0: amdgpu: GPU reset(3) failed\n");
      return std::ranges::find(fleet, target.first, &simulator::Host::name)
          ->answer(id, arguments, 0);
    };
    const std::string text = damaged(whole(chosen, "").out);
    host.answer = [&](const Request& request) {
      return request.pattern->id == chosen ? printed(text)
                                           : whole(request.pattern->id, request.arguments);
    };
    host.state = {};
    const Result result = host.run();
    const std::string json = format_json(result);
    RC_LOG() << json;
    RC_ASSERT(nlohmann::json::accept(json));
    for (const Collection& one : result.collections)
      RC_ASSERT(!one.has_failed() || !one.has_reason(Reason::kUnreadable));
  }));
}

}  // namespace
}  // namespace gpusonde::test
