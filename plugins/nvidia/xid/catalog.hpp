// What each Xid and SXid means.
#pragma once

#include <string_view>

namespace nvidia::xid {

enum class Class { kNotice, kApplication, kHardware };

struct Meaning {
  Class kind;
  const char* description;
  const char* action;
};

std::string_view name_of(Class kind);

// `is_fatal` is the driver's own word, where its line has one.
Meaning meaning_of_xid(unsigned code, bool is_fatal);
Meaning meaning_of_sxid(bool is_fatal);

}  // namespace nvidia::xid
