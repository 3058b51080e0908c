// Devices by name. A GPU's driver is loaded only once a name or a list needs it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/device.hpp"

namespace ricci::backend {

/// Always the same object for one device. Refuses with an Error that says why there is none.
std::shared_ptr<Device> open_device(std::string_view name);

/// Null where nobody has opened that GPU.
std::shared_ptr<Device> opened_device(std::string_view name);

std::vector<std::string> device_names();

/// Each kind of GPU that has no device, and the reason.
std::vector<std::pair<std::string, std::string>> absent_drivers();

}  // namespace ricci::backend
