// The processes' names, and their lists as driver 470 asks for them.
#include "scene.hpp"

namespace stand_in {

struct ProcessInfo {
  unsigned pid;
  uint64_t bytes;
  unsigned gpu_instance = ~0U;
  unsigned compute_instance = ~0U;
};

namespace {

Status list_processes(Call call, Handle h, const std::string& kind, unsigned* count,
                      ProcessInfo* out) {
  const std::vector<Process> processes = processes_on(h, kind);
  const unsigned room = *count;
  call.give(count, static_cast<unsigned>(processes.size())).refuse_if(*count > room, kTooSmall);
  for (const Process& process : processes)
    call.give(out++, {process.pid, process.bytes, process.gpu_instance, process.compute_instance});
  return call;
}

}  // namespace

extern "C" {

Status nvmlSystemGetProcessName(unsigned pid, char* out, unsigned size) {
  for (int card = 0; card < static_cast<int>(number_of(kHost, "gpus")); ++card) {
    for (const char* kind : {"process", "drawing"}) {
      for (const Process& process : processes_of(card, kind)) {
        if (process.pid != pid) continue;
        if (error_in(process.name) == 0) out[process.name.copy(out, size - 1)] = '\0';
        return error_in(process.name);
      }
    }
  }
  return kNotFound;
}

Status nvmlDeviceGetComputeRunningProcesses_v2(Handle h, unsigned* count, ProcessInfo* out) {
  return list_processes({__func__, h}, h, "process", count, out);
}
Status nvmlDeviceGetGraphicsRunningProcesses_v2(Handle h, unsigned* count, ProcessInfo* out) {
  return list_processes({__func__, h}, h, "drawing", count, out);
}
Status nvmlDeviceGetMPSComputeRunningProcesses_v2(Handle h, unsigned* count) {
  return Call(__func__, h).give(count, 0U);
}

}  // extern "C"

}  // namespace stand_in
