// Metal Shading Language to a pipeline that a queue can dispatch.
#pragma once

#include "backend/gpu/source.hpp"
#include "backend/metal/objc.hpp"

namespace ricci::backend::metal {

struct BuiltPipeline {
  Object state;
  /// False if its machine code came from the disk.
  bool was_compiled = true;
};

/// Needs a `Pool`. `name` is the device's, for errors.
BuiltPipeline build_pipeline(Id device, const std::string& name, const gpu::Source& source);

}  // namespace ricci::backend::metal
