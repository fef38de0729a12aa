// The metric names of other exporters, for the dashboards that were made for those.
#pragma once

#include "output/metrics/catalog.hpp"

namespace gpusonde::metrics {

void add_dcgm_families(Catalog& catalog);
void add_smi_exporter_families(Catalog& catalog);

}  // namespace gpusonde::metrics
