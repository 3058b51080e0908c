// The mock of the Objective-C runtime: objects, their references, and messages.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "mocks/state.hpp"

namespace ricci::mock {

/// An object's handle, or any other argument or result that fits in a register. No handle is used
/// twice, so one that was released stays invalid.
using Word = std::uint64_t;

class Object;
std::shared_ptr<Object> object_of(Word handle);

/// Its arguments are taken in order.
class Message {
 public:
  Message(std::string_view selector, va_list& arguments, bool must_fail)
      : selector_(selector), arguments_(arguments), must_fail_(must_fail) {}

  bool operator==(std::string_view selector) const { return selector_ == selector; }
  /// Whether a test has asked for it to fail.
  bool must_fail() const { return must_fail_; }

  template <typename T = Word>
  T take() {
    return va_arg(arguments_, T);
  }

  template <typename Class>
  std::shared_ptr<Class> take_object() {
    auto object = std::dynamic_pointer_cast<Class>(object_of(take()));
    require(object != nullptr, "an argument has the wrong class");
    return object;
  }

 private:
  std::string_view selector_;
  va_list& arguments_;
  bool must_fail_;
};

class Object : public std::enable_shared_from_this<Object> {
 public:
  virtual ~Object() = default;

  virtual Word receive(Message& message);
  virtual bool responds(std::string_view /*selector*/) const { return false; }
  /// When the caller's last reference goes.
  virtual void check_release() const {}
};

struct String : Object {
  explicit String(std::string value) : text(std::move(value)) {}
  Word receive(Message& message) override;

  std::string text;
};

struct Url : Object {
  explicit Url(std::string file) : path(std::move(file)) {}

  std::string path;
};

/// Of one object.
struct Array : Object {
  explicit Array(std::shared_ptr<Object> object) : only(std::move(object)) {}

  std::shared_ptr<Object> only;
};

/// A handle that the caller must release.
Word owned(std::shared_ptr<Object> object);
/// A handle that the thread's pool releases.
Word autoreleased(std::shared_ptr<Object> object);
Word autoreleased_string(std::string text);
Word autoreleased_error(std::string reason);

/// A new object of one of Metal's classes, or null if there is no such class.
std::shared_ptr<Object> instantiate(std::string_view class_name);

}  // namespace ricci::mock
