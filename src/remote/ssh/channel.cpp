#include "remote/ssh/channel.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace gpusonde::ssh {

Channel::Channel(ssh_session session, Receiver receiver)
    : channel_(ssh_channel_new(session)), receiver_(std::move(receiver)) {
  if (channel_ == nullptr) throw std::bad_alloc();
  callbacks_.size = sizeof callbacks_;
  callbacks_.userdata = this;
  callbacks_.channel_data_function = [](ssh_session, ssh_channel, void* data, uint32_t length,
                                        int is_stderr, void* self) {
    static_cast<Channel*>(self)->receiver_({static_cast<const char*>(data), length},
                                           is_stderr != 0);
    return static_cast<int>(length);
  };
  callbacks_.channel_eof_function = [](ssh_session, ssh_channel, void* self) {
    static_cast<Channel*>(self)->input_has_ended_ = true;
    static_cast<Channel*>(self)->receiver_({}, false);
  };
  callbacks_.channel_close_function = [](ssh_session, ssh_channel, void* self) {
    static_cast<Channel*>(self)->is_closed_ = true;
    static_cast<Channel*>(self)->receiver_({}, false);
  };
  ssh_add_channel_callbacks(channel_, &callbacks_);
}

Channel::~Channel() {
  // libssh keeps the channel until the peer has closed it too.
  ssh_remove_channel_callbacks(channel_, &callbacks_);
  ssh_channel_free(channel_);
}

void Channel::accept_command() {
  callbacks_.channel_exec_request_function = [](ssh_session, ssh_channel, const char*, void* self) {
    static_cast<Channel*>(self)->has_command_ = true;
    return 0;
  };
}

bool Channel::flush() {
  if (unsent_.empty()) return true;
  // The call may take in data, whose receiver may queue more.
  std::string sending = std::exchange(unsent_, {});
  const auto length = static_cast<uint32_t>(std::min<size_t>(sending.size(), INT32_MAX));
  const int sent = ssh_channel_write(channel_, sending.data(), length);
  if (sent < 0) return false;
  if (static_cast<size_t>(sent) < sending.size())
    unsent_.insert(0, sending, static_cast<size_t>(sent));
  return true;
}

}  // namespace gpusonde::ssh
