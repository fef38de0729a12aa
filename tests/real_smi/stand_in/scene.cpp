#include "scene.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace stand_in {
namespace {

struct Line {
  int who;
  std::string key;
  std::string value;
};

constexpr size_t kPartsOfCard = 8;
constexpr size_t kHandleBytes = 64;  // nvidia-smi reads into what a handle points to.
std::array<char, 64 * kPartsOfCard * kHandleBytes> handles;

std::string with_bytes(std::string text) {
  for (size_t at = text.find("\\x"); at != std::string::npos; at = text.find("\\x", at + 1))
    text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 2, 2), nullptr, 16)));
  return text;
}

void load(const std::filesystem::path& path, std::vector<Line>& lines) {
  std::ifstream file(path);
  if (!file) {
    std::perror(path.c_str());
    std::exit(99);
  }
  for (std::string text; std::getline(file, text);) {
    std::istringstream words(text);
    std::string who;
    Line line{};
    if (!(words >> who >> line.key) || who.starts_with('#')) continue;
    if (std::string call; line.key == "fail" && words >> call) line.key += "." + call;
    std::getline(words >> std::ws, line.value);
    if (line.key == "include") load(path.parent_path() / line.value, lines);
    lines.push_back({who == "*" ? kHost : std::stoi(who), line.key, with_bytes(line.value)});
  }
}

const std::vector<Line>& scene() {
  static const std::vector<Line> lines = [] {
    std::vector<Line> loaded;
    const char* path = std::getenv("NVML_SCENE");
    load(path == nullptr ? "$NVML_SCENE" : path, loaded);
    return loaded;
  }();
  return lines;
}

size_t offset_of(Handle handle) {
  return reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(handles.data());
}

}  // namespace

Text value_of(int card, const std::string& key) {
  for (auto line = scene().rbegin(); line != scene().rend(); ++line) {
    if ((line->who == kHost || line->who == card) && line->key == key) return line->value;
  }
  return std::nullopt;
}

uint64_t number_in(const Text& text) {
  return text ? std::strtoull(text->c_str(), nullptr, 0) : 0;
}

Status error_in(const Text& text) {
  if (!text) return kNotSupported;
  return text->starts_with('!') ? std::stoi(text->substr(1)) : 0;
}

Handle handle_of(int card, int part) {
  return &handles.at((static_cast<size_t>(card) * kPartsOfCard + static_cast<size_t>(part + 1)) *
                     kHandleBytes);
}

int card_of(Handle handle) {
  const size_t offset = offset_of(handle);
  return offset < handles.size() ? static_cast<int>(offset / kHandleBytes / kPartsOfCard) : kHost;
}

int part_of(Handle handle) {
  return static_cast<int>(offset_of(handle) / kHandleBytes % kPartsOfCard) - 1;
}

Status failure_of(std::string_view call, int card) {
  for (const std::string_view prefix : {"nvml", "Device"}) {
    if (call.starts_with(prefix)) call.remove_prefix(prefix.size());
  }
  Text code = value_of(card, "fail." + std::string(call.substr(0, call.find("_v"))));
  if (!code && card != kHost) code = value_of(card, "fail.all");
  return static_cast<Status>(number_in(code));
}

Call::Call(std::string_view name, Handle handle)
    : card(card_of(handle)), status_(failure_of(name, card)) {
  refuse_if(card == kHost, kInvalidArgument);
}

Call& Call::write(char* to, unsigned size, const Text& text) {
  if (status_ == 0) status_ = error_in(text);
  if (status_ == 0 && text) to[text->copy(to, size - 1)] = '\0';
  return *this;
}

Call& Call::refuse_if(bool holds, Status status) {
  if (status_ == 0 && holds) status_ = status;
  return *this;
}

PciInfo pci_info(uint64_t bus, uint64_t device_id, uint64_t subsystem_id) {
  PciInfo info{};
  info.bus = bus & 255U;
  info.device_id = static_cast<unsigned>(device_id);
  info.subsystem_id = static_cast<unsigned>(subsystem_id);
  std::snprintf(info.address.data(), info.address.size(), "00000000:%02X:00.0", info.bus & 255U);
  std::snprintf(info.short_address.data(), 16, "0000:%02X:00.0", info.bus & 255U);
  return info;
}

PciInfo pci_info_of(int card) {
  return pci_info(number_of(card, "bus"), number_of(card, "device-id"),
                  number_of(card, "subsystem-id"));
}

std::vector<Process> processes_on(Handle handle, const std::string& kind) {
  std::vector<Process> processes = processes_of(card_of(handle), kind);
  const uint64_t parts = number_of(card_of(handle), "mig-devices");
  for (size_t n = 0; parts > 0 && n < processes.size(); ++n) {
    processes[n].gpu_instance = static_cast<unsigned>(n % parts + 1);
    processes[n].compute_instance = 0;
  }
  std::erase_if(processes, [part = part_of(handle)](const Process& one) {
    return part >= 0 && one.gpu_instance != static_cast<unsigned>(part + 1);
  });
  return processes;
}

std::vector<Process> processes_of(int card, const std::string& kind) {
  std::vector<Process> processes;
  while (const Text text = value_of(card, kind + "." + std::to_string(processes.size()))) {
    std::istringstream words(*text);
    Process process;
    std::string mebibytes;
    if (!(words >> process.pid >> mebibytes)) break;
    process.bytes = mebibytes == "-" ? UINT64_MAX : number_in(mebibytes) << 20U;
    std::getline(words.ignore(), process.name, '\0');
    processes.push_back(process);
  }
  return processes;
}

extern "C" Status stand_in_unsupported(const char* call, Handle card) {
  const Status status = failure_of(call, card_of(card));
  return status == 0 ? kNotSupported : status;
}

}  // namespace stand_in
