// Runs some calls as one program where no trace can be kept, since a tape or a `vmap` must see each
// of them. They are noted anew each time, and only what was compiled for them is kept.
#pragma once

#include <optional>

#include "api/jit/recorder.hpp"

namespace ricci::capture {

/// On this thread.
bool is_any_transform_open();

/// While `jit` traces, the calls are being noted already, and it does nothing.
class Deferral {
 public:
  Deferral();

  /// Runs what has been noted, and gives its stand-ins their memory.
  void run();

 private:
  std::optional<Recorder> own_;
  std::optional<Recorder::Pause> pause_;
};

}  // namespace ricci::capture
