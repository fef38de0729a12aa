// MIG: "mig 1" and "mig-devices N" give a card N devices of the profile 3g.40gb.
#include "scene.hpp"

namespace stand_in {

struct Attributes {
  std::array<unsigned, 8> counts{42, 3, 2, 0, 0, 0, 3, 3};
  uint64_t memory_mib = 40192;
};

struct Profile {
  std::array<unsigned, 10> id_and_counts{9, 0, 3, 2, 42, 3, 2, 0, 0, 0};
  uint64_t memory_mib = 40192;
};

struct NamedProfile {
  unsigned version;
  std::array<unsigned, 10> id_and_counts = Profile().id_and_counts;
  uint64_t memory_mib = 40192;
  std::array<char, 96> name{"MIG 3g.40gb"};
};

struct InstanceInfo {
  Handle card;
  int id;
  unsigned profile;
  int start;
  int size;
};

extern "C" {

Status nvmlDeviceIsMigDeviceHandle(Handle h, int* out) {
  return Call(__func__, h).give(out, part_of(h) >= 0 ? 1 : 0);
}
Status nvmlDeviceGetMaxMigDeviceCount(Handle h, int* out) {
  return Call(__func__, h).give(out, error_in(value_of(card_of(h), "mig")) == 0 ? 7 : 0);
}
Status nvmlDeviceGetMigDeviceHandleByIndex(Handle h, int part, Handle* out) {
  Call call(__func__, h);
  if (call.refuse_if(static_cast<uint64_t>(part) >= number_of(call.card, "mig-devices"),
                     kNotFound) != 0)
    return call;
  return call.give(out, handle_of(call.card, part));
}
Status nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Handle h, Handle* out) {
  return Call(__func__, h).give(out, handle_of(card_of(h)));
}
Status nvmlDeviceGetGpuInstanceId(Handle h, int* out) {
  return Call(__func__, h).give(out, part_of(h) + 1);
}
Status nvmlDeviceGetComputeInstanceId(Handle h, int* out) {
  return Call(__func__, h).give(out, 0);
}
// Total, free, used. Without these, nvidia-smi -q leaves the device out.
Status nvmlDeviceGetBAR1MemoryInfo(Handle h, std::array<uint64_t, 3>* out) {
  constexpr uint64_t kBytes = uint64_t{1} << 36U;
  return Call(__func__, h).refuse_if(part_of(h) < 0, kNotSupported).give(out, {kBytes, kBytes, 0});
}
Status nvmlDeviceGetAttributes_v2(Handle h, Attributes* out) {
  return Call(__func__, h).give(out, {});
}

Status nvmlDeviceGetGpuInstanceProfileInfo(Handle h, unsigned profile, Profile* out) {
  constexpr unsigned kThreeSlices = 2;
  return Call(__func__, h)
      .refuse_if(profile != kThreeSlices || number_of(card_of(h), "mig") == 0, kNotSupported)
      .give(out, {});
}
Status nvmlDeviceGetGpuInstanceProfileInfoV(Handle h, unsigned profile, NamedProfile* out) {
  Profile unused;
  const Status status = nvmlDeviceGetGpuInstanceProfileInfo(h, profile, &unused);
  if (status == 0) *out = {out->version};
  return status;
}
Status nvmlDeviceGetGpuInstances(Handle h, unsigned /*profile*/, Handle* out, int* count) {
  Call call(__func__, h);
  call.give(count, static_cast<int>(number_of(call.card, "mig-devices")));
  for (int part = 0; call == 0 && part < *count; ++part) out[part] = handle_of(call.card, part);
  return call;
}
Status nvmlGpuInstanceGetInfo(Handle h, InstanceInfo* out) {
  return Call(__func__, h).give(out, {handle_of(card_of(h)), part_of(h) + 1, 9, 4 * part_of(h), 4});
}

}  // extern "C"

}  // namespace stand_in
