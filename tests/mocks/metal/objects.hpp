// The objects of the mock of Metal that commands refer to.
#pragma once

#include "mocks/kernel.hpp"
#include "mocks/metal/runtime.hpp"

namespace ricci::mock {

struct Buffer : Object {
  Word receive(Message& message) override;
  bool responds(std::string_view selector) const override { return selector == "contents"; }

  std::shared_ptr<Memory> memory;
  bool is_private = false;
};

struct Pipeline : Object {
  Word receive(Message& message) override;

  int device = 0;
  std::shared_ptr<const Kernel> kernel;
  Word most_threads = 0;
};

std::shared_ptr<Object> make_device(int ordinal);
std::shared_ptr<Object> make_queue(int device);

}  // namespace ricci::mock
