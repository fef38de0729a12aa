// One cause gives one headline.
#pragma once

#include "model/result.hpp"

namespace gpusonde {

// Puts the gravest alert first, and gives `caused_by` to each that another stands for.
void fold_alerts(Result& result);

// A card that is expected by a part of its UUID gets the whole one as its cause, if that is known.
void join_names_of_gone_cards(Result& result);

}  // namespace gpusonde
