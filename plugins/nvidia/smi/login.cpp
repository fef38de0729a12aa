#include "smi/login.hpp"

#include "smi/templates.hpp"

namespace nvidia::smi {

Daemons read_daemons(const Reply& reply) {
  Daemons daemons;
  const bool is_whole = is_whole_reading(reply);
  daemons.sees_other_users = is_whole && contains(reply.out, "/proc/1/comm:");
  daemons.sees_whole_host = is_whole && contains(reply.out, "/proc/2/comm:kthreadd");
  daemons.has_fabric_manager = contains(reply.out, "/comm:nv-fabricmanage");
  return daemons;
}

}  // namespace nvidia::smi
