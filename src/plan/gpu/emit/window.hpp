// The copy of a box of a stored tensor into shared memory.
#pragma once

#include <vector>

#include "plan/gpu/emit/thread_values.hpp"

namespace ricci::plan::gpu {

/// The threads take the runs of the box in turn, whatever its shape, so that none idles.
class WindowCopy {
 public:
  /// It goes to where the frame holds the window now. Unless `mask` holds, it loads nothing.
  WindowCopy(Frame& frame, int number, Value mask = {});

  /// Starts all the loads. What the target cannot copy ahead waits in registers for `finish`.
  void start();
  void finish();
  /// Both, a few loads at a time.
  void write();

 private:
  struct Store {
    Value offset;
    Value value;
    Value mask;
  };

  void start_round(Value round, bool is_full);
  bool copy_ahead(Evaluator& evaluator, Value to, Value exists);
  Value element(Evaluator& evaluator, const Point& point) const;

  StageFacts facts_;
  Frame& frame_;
  const Stage& stage_;
  Held held_;
  Value mask_;
  /// The index along which a thread takes `run_` neighbours.
  int along_ = 0;
  int run_ = 1;
  std::int64_t runs_ = 1;
  std::vector<Store> waiting_;
};

}  // namespace ricci::plan::gpu
