// NVLink, and the numbered fields, most of which are about it. "link.N" is 1 or 0 for one link, and
// "link" for all others. "peer" is the card at their far end, which is otherwise a switch.
#include <map>

#include "scene.hpp"

namespace stand_in {
namespace {

Text link_value(int card, const std::string& key, unsigned link) {
  if (link >= number_of(card, "links")) return link < 18 ? "!3" : "!2";
  const Text own = value_of(card, key + "." + std::to_string(link));
  return own ? own : value_of(card, key);
}

Text link_errors(int card, unsigned link, unsigned counter) {
  Text state = link_value(card, "link", link);
  if (error_in(state) != 0) return state;
  if (Text own =
          value_of(card, "link-errors." + std::to_string(link) + "." + std::to_string(counter)))
    return own;
  return number_in(state) != 0 ? "0" : value_of(card, "link-errors-when-down");
}

Text links_to_switches(int card) {
  uint64_t up = 0;
  for (unsigned link = 0; link < number_of(card, "links") && !value_of(card, "peer"); ++link)
    up += number_in(link_value(card, "link", link));
  return std::to_string(up);
}

bool is_error_count(unsigned field) {
  return field >= 161 && field <= 163;
}

// `scope` is the link, or for power 0 for the GPU itself.
Text field_value(int card, unsigned field, unsigned scope) {
  static const std::map<unsigned, const char*> of_card{{82, "temp-memory"},
                                                       {90, "link-speed"},
                                                       {91, "links"},
                                                       {142, "remapped-corrected"},
                                                       {143, "remapped-uncorrected"},
                                                       {144, "remap-pending"},
                                                       {145, "remap-failed"}};
  static const std::map<unsigned, const char*> of_link{
      {164, "link-speed"}, {165, "link"}, {166, "link-version"}};
  static const std::map<unsigned, const char*> of_power{
      {185, "power"},         {186, "power"},       {187, "power-min"},  {188, "power-default"},
      {189, "power-default"}, {190, "power-limit"}, {192, "power-limit"}};
  if (Text own = value_of(card, "field." + std::to_string(field))) return own;
  if (of_card.contains(field)) return value_of(card, of_card.at(field));
  if (of_link.contains(field)) return link_value(card, of_link.at(field), scope);
  if (of_power.contains(field) && scope == 0) return value_of(card, of_power.at(field));
  if (field >= 84 && field <= 89) return link_value(card, "link-speed", field - 84);
  if (field >= 132 && field <= 137) return link_value(card, "link-speed", field - 126);
  if (is_error_count(field)) return link_errors(card, scope, field - 161);
  if (field == 146)
    return std::to_string(static_cast<unsigned>(card) * 2 + scope % 2);  // The far port.
  return field == 147 ? links_to_switches(card) : std::nullopt;
}

}  // namespace

struct FieldValue {
  unsigned field;
  unsigned scope;
  int64_t time;
  int64_t latency;
  unsigned type;
  Status status;
  uint64_t value;
};

extern "C" {

Status nvmlDeviceGetNvLinkState(Handle h, unsigned link, unsigned* out) {
  return Call(__func__, h).take(out, link_value(card_of(h), "link", link));
}
Status nvmlDeviceGetNvLinkVersion(Handle h, unsigned link, unsigned* out) {
  return Call(__func__, h).take(out, link_value(card_of(h), "link-version", link));
}
Status nvmlDeviceGetNvLinkCapability(Handle h, unsigned link, unsigned /*which*/, unsigned* out) {
  return Call(__func__, h).take(out, link_value(card_of(h), "link", link));
}
Status nvmlDeviceGetNvLinkErrorCounter(Handle h, unsigned link, unsigned counter, uint64_t* out) {
  return Call(__func__, h).take(out, link_errors(card_of(h), link, counter));
}
Status nvmlDeviceGetNvLinkRemoteDeviceType(Handle h, unsigned /*link*/, int* out) {
  return Call(__func__, h).give(out, value_of(card_of(h), "peer") ? 0 : 2);
}
Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Handle h, unsigned link, PciInfo* out) {
  Call call(__func__, h);
  unsigned is_up = 0;
  call.take(&is_up, link_value(call.card, "link", link));
  const Text peer = value_of(call.card, "peer");
  return call.refuse_if(is_up == 0, kNotSupported)
      .give(out, peer ? pci_info_of(static_cast<int>(number_in(peer)))
                      : pci_info(0xc4 + link / 2, 0x1af110de));
}

Status nvmlDeviceGetFieldValues(Handle h, int count, FieldValue* values) {
  constexpr unsigned kUnsigned = 1;
  constexpr unsigned kUnsigned64 = 3;
  const Call call(__func__, h);
  for (FieldValue* one = values; call == 0 && one < values + count; ++one) {
    const Text text = field_value(call.card, one->field, one->scope);
    one->status = error_in(text);
    one->type = is_error_count(one->field) ? kUnsigned64 : kUnsigned;
    one->value = number_in(text);
  }
  return call;
}

}  // extern "C"

}  // namespace stand_in
