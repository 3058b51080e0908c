// Devices over the queues of other libraries. Each lasts as long as something refers to it.
#pragma once

#include <memory>
#include <string_view>

#include "backend/gpu/foreign.hpp"

namespace ricci::runtime {

/// The same device for the same queue, named as in "opencl:0@1".
std::shared_ptr<backend::Device> adopt(const backend::gpu::ForeignQueue& found, void* queue);

/// Refuses with an Error where there is none.
std::shared_ptr<backend::Device> adopted_device(std::string_view name);

}  // namespace ricci::runtime
