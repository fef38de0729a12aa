// Changes to an input that keep enough of its shape to get past the outer parser.
#pragma once

#include <cstdint>
#include <random>
#include <string>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t limit);

namespace gpusonde::fuzz {

using Random = std::minstd_rand;

// libFuzzer's own changes, or a number at some limit, or a line repeated or lost.
void mutate_text(std::string& text, Random& random);

void mutate_before_zero(std::string& text, Random& random);
void mutate_a_reply(std::string& transcript, Random& random);
void mutate_a_memo(std::string& transcript, Random& random);

}  // namespace gpusonde::fuzz
