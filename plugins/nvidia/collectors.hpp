// The manifests of this module.
#pragma once

#include <gpusonde/collector.h>

namespace nvidia {

namespace gpus {
gpusonde_collector manifest();
}
namespace mig {
gpusonde_collector manifest();
}
namespace processes {
gpusonde_collector manifest();
}
namespace health {
gpusonde_collector manifest();
}
namespace nvlink {
gpusonde_collector manifest();
}
namespace xid {
gpusonde_collector manifest();
}
namespace inventory {
gpusonde_collector manifest();
}

}  // namespace nvidia
