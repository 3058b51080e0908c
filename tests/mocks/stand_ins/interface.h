// What a kernel that was compiled for the host and the mock that runs it know of each other.
#pragma once

struct MockPosition {
  unsigned x;
};

enum MockStepKind { kMockExchange, kMockVote, kMockFragments, kMockTurnedFragments, kMockF16, kMockBF16, kMockTF32 };

/// One lane's part in an instruction that its whole warp runs.
struct MockStep {
  MockStepKind kind;
  /// The distance of an exchange, the squares of a load, or the depth of a product.
  int count;
  int words[6];
  /// The row of a load, and where the lane's results go. A product's sums come from there too.
  const void* from;
  void* to;
};

/// The mock fills this in before it starts or resumes a thread.
struct MockThread {
  MockPosition lane;
  MockPosition group;
  void (*barrier)(int line);
  void (*with_warp)(int line, MockStep* step);
  /// `from` is null for zeros.
  void (*start_copy)(void* to, const void* from, int bytes);
  void (*finish_copies)();
  void (*misaligned)();
};

struct MockKernel {
  /// Takes, for each argument, where it points or where its bytes are.
  void (*run)(void* const* arguments);
  MockThread* thread;
  char* shared_begin;
  char* shared_end;
  unsigned long words_bytes;
};
