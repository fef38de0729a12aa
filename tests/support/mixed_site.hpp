// Made-up files of AMD cards, and recorded trees, for a Machine.
#pragma once

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "model/devices.hpp"
#include "output/formats/json.hpp"
#include "support/recordings.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {

inline const std::string kKfdNodes = "/sys/class/kfd/kfd/topology/nodes/";

inline std::string amd_address(int card) {
  return fmt::format("0000:{:02x}:00.0", 0x60 + card);
}
inline std::string amd_folder(int card) {
  return "/sys/bus/pci/drivers/amdgpu/" + amd_address(card) + "/";
}
inline std::string amd_id(int card) {
  return fmt::format("GPU-1901ebd5a0c3f2{:02x}", card);
}

inline void put_on_amd_bus(Machine& machine, const std::string& address, const std::string& device,
                           bool has_driver = true) {
  const std::string alias = "pci:v00001002d0000" + device + "sv00001002sd00000C34bc" +
                            (device == "74A1" ? "12" : "03") + "sc00i00\n";
  machine.files["/sys/bus/pci/devices/" + address + "/modalias"] = alias;
  if (has_driver) machine.files["/sys/bus/pci/drivers/amdgpu/" + address + "/modalias"] = alias;
}

// A healthy, unused MI210, made up.
inline void add_amd_card(Machine& machine, int card) {
  put_on_amd_bus(machine, amd_address(card), "740F");
  for (const auto& [file, text] : Fields{{"unique_id", amd_id(card).substr(4)},
                                         {"power/runtime_status", "active"},
                                         {"gpu_busy_percent", "0"},
                                         {"mem_info_vram_total", "68702699520"},
                                         {"mem_info_vram_used", "10960896"},
                                         {"hwmon/hwmon2/temp1_input", "38000"},
                                         {"hwmon/hwmon2/temp1_crit", "100000"},
                                         {"hwmon/hwmon2/temp2_input", "41000"},
                                         {"hwmon/hwmon2/temp2_crit", "100000"},
                                         {"hwmon/hwmon2/power1_average", "42000000"},
                                         {"ras/umc_err_count", "ue: 0\nce: 3"},
                                         {"ras/gfx_err_count", "ue: 0\nce: 0"},
                                         {"xgmi_error", "0"},
                                         {"pcie_bw", "0 0 256"}})
    machine.files[amd_folder(card) + file] = text + "\n";
  const std::string node = kKfdNodes + std::to_string(card + 1);
  machine.files[node + "/gpu_id"] = std::to_string(4000 + card) + "\n";
  machine.files[node + "/properties"] =
      fmt::format("simd_count 416\nlocation_id {}\ndomain 0\n", (0x60 + card) * 256);
}

inline void erase_files(Machine& machine, const std::string& part) {
  std::erase_if(machine.files,
                [&](const auto& file) { return file.first.find(part) != std::string::npos; });
}

// By path in the archive, without the NULs with which one copy padded them.
inline Fields files_in(const std::string& archive) {
  const Workspace scratch;
  const std::string folder = scratch.path("tree");
  make_directories(folder);
  EXPECT_EQ(scratch.run({"tar", "-xzf", kCorpus / archive, "-C", folder}).code, 0);
  Fields files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string path = entry.path().string().substr(folder.size());
    if (entry.is_regular_file()) std::erase(files[path] = scratch.read("tree" + path), '\0');
  }
  return files;
}

// The machine as its last run left it must give the same records over a real sshd, with a locked
// key.
inline void expect_same_with_locked_key(const Machine& machine, const Result& result,
                                        const std::string& collector) {
  const Workspace& workspace = machine.workspace;
  const SshServer server(workspace);
  std::string line = workspace.gpusonde({"authorized-key", workspace.path("id.pub")}).out;
  for (const std::string top :
       {"/sys/", "/proc/fs/", "/proc/mounts", "/etc/", "/proc/sys/kernel/hostname"}) {
    for (const std::string lead : {" ", "="})
      line = replaced(line, lead + top, lead + workspace.path("root") + top);
  }
  workspace.write(".ssh/authorized_keys", line);
  const Ended ended = workspace.run(Words{kProgram, "check", "-H", "127.0.0.1", "-p", server.port(),
                                          "-l", "monitor", "--format", "json", "--collector",
                                          collector == "lustre" ? collector : "default",
                                          "--state-dir", workspace.path("state")} +
                                    server.login_flags());
  EXPECT_EQ(ended.code, 0) << ended.out;
  EXPECT_EQ(ended.json()["collectors"][collector],
            nlohmann::json::parse(format_json(result))["collectors"][collector]);
}

// The state word of each device, with the reason for one that is unknown.
inline Strings states_of(const Result& result) {
  Strings states;
  for (const Device& device : devices_of(result))
    states.push_back(device.state_word() +
                     (device.doubt().empty() ? "" : "/" + std::string(name_of(device.why))));
  return states;
}

}  // namespace gpusonde::test
