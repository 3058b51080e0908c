#pragma once

#include <memory>
#include <utility>

namespace ricci {

/// Lends the thread's workspace, so that a repeated call allocates nothing but its results.
/// A call within a call gets a new one.
template <typename Workspace>
class Lease {
 public:
  Lease() : workspace_(spare() ? std::move(spare()) : std::make_unique<Workspace>()) {}
  ~Lease() {
    workspace_->clear();
    spare() = std::move(workspace_);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  Workspace& operator*() const { return *workspace_; }
  Workspace* operator->() const { return workspace_.get(); }

 private:
  static std::unique_ptr<Workspace>& spare() {
    thread_local std::unique_ptr<Workspace> workspace;
    return workspace;
  }

  std::unique_ptr<Workspace> workspace_;
};

}  // namespace ricci
