// Actions that several watches share.
#pragma once

namespace nvidia::smi {

inline constexpr const char* kReboot =
    "Drain the host and reboot it. If the card is lost again, reseat or replace it.";
inline constexpr const char* kReset =
    "Stop the card's jobs and reset it (nvidia-smi --gpu-reset), or reboot the host.";
inline constexpr const char* kCheckCooling = "Check the cooling: fans, airflow, dust and the room.";

}  // namespace nvidia::smi
