// The made-up fleets.
#pragma once

#include <string>
#include <vector>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

// A few workstations and one server, with an idle hog and four sick cards.
std::vector<Host> small_lab();

// The small lab and a rack of servers, with a few more faults.
std::vector<Host> department();
// amd1, mig1 and spark1.
void add_mixed_hosts(std::vector<Host>& hosts);

// sim00001 and so on, each with 8 healthy GPUs, most of them at work.
std::vector<Host> cluster(size_t size);

std::vector<std::string> fault_names();
// From "HOSTS=FAULT". A card's fault goes to the host's last card. Throws UserError.
void inject(std::vector<Host>& hosts, const std::string& assignment);

}  // namespace gpusonde::simulator
