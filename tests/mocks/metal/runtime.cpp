#include "mocks/metal/runtime.hpp"

#include <map>
#include <set>
#include <vector>

namespace ricci::mock {
namespace {

struct Reference {
  std::shared_ptr<Object> object;
  int count = 1;
};

struct Tables {
  std::map<Word, Reference> references;
  Word last_handle = Word{0x0b} << 48;
  std::set<std::string, std::less<>> selectors;
  std::map<std::string, Word> classes;
};

Tables& tables() {
  static auto& all = *new Tables;
  return all;
}

/// A list, since the thread's own destructors may run before the last pool is popped.
struct Pool {
  Pool* outer;
  std::vector<Word> handles = {};
};
thread_local Pool* innermost_pool = nullptr;

Reference& reference_of(Word handle) {
  const auto found = tables().references.find(handle);
  require(found != tables().references.end(), "the object was released, or never was one");
  return found->second;
}

void release(Word handle) {
  Reference& reference = reference_of(handle);
  if (--reference.count > 0) return;
  const std::shared_ptr<Object> object = std::move(reference.object);
  tables().references.erase(handle);
  --control().handles;
  object->check_release();
}

struct Error : Object {
  explicit Error(std::string text) : reason(std::move(text)) {}

  Word receive(Message& message) override {
    if (message == "localizedDescription") return autoreleased_string(reason);
    return Object::receive(message);
  }

  std::string reason;
};

struct Class : Object {
  explicit Class(std::string class_name) : name(std::move(class_name)) {}

  Word receive(Message& message) override {
    if (message.must_fail()) return 0;
    if (name == "NSString" && message == "stringWithUTF8String:") {
      return autoreleased_string(message.take<const char*>());
    }
    if (name == "NSURL" && message == "fileURLWithPath:")
      return autoreleased(std::make_shared<Url>(message.take_object<String>()->text));
    if (name == "NSArray" && message == "arrayWithObject:")
      return autoreleased(std::make_shared<Array>(message.take_object<Object>()));
    if (!name.starts_with("NS") && message == "new") return owned(instantiate(name));
    return Object::receive(message);
  }

  std::string name;
};

Word deliver(Word receiver, Message& message) {
  if (receiver == 0) return 0;
  const std::shared_ptr<Object> object = object_of(receiver);
  if (message == "retain") {
    ++reference_of(receiver).count;
    return receiver;
  }
  if (message == "release") {
    release(receiver);
    return 0;
  }
  if (message == "respondsToSelector:") return object->responds(message.take<const char*>());
  require(innermost_pool != nullptr, "the thread has no autorelease pool");
  return object->receive(message);
}

}  // namespace

std::shared_ptr<Object> object_of(Word handle) { return reference_of(handle).object; }

Word Object::receive(Message& /*message*/) { throw Misuse{"the object has no such selector"}; }

Word String::receive(Message& message) {
  if (message == "UTF8String") return reinterpret_cast<Word>(text.c_str());
  return Object::receive(message);
}

Word owned(std::shared_ptr<Object> object) {
  const Word handle = tables().last_handle += 16;
  tables().references[handle] = {std::move(object)};
  ++control().handles;
  return handle;
}

Word autoreleased(std::shared_ptr<Object> object) {
  return innermost_pool->handles.emplace_back(owned(std::move(object)));
}

Word autoreleased_string(std::string text) {
  return autoreleased(std::make_shared<String>(std::move(text)));
}

Word autoreleased_error(std::string reason) {
  return autoreleased(std::make_shared<Error>(std::move(reason)));
}

MOCK_API Word objc_getClass(const char* name) {
  const std::scoped_lock lock(big_lock());
  const std::string_view wanted = name;
  if (wanted != "NSString" && wanted != "NSURL" && wanted != "NSArray" && !instantiate(name))
    return 0;
  Word& handle = tables().classes[name];
  if (handle == 0) {
    handle = owned(std::make_shared<Class>(name));
    --control().handles;  // A class is never released.
  }
  return handle;
}

MOCK_API const char* sel_registerName(const char* name) {
  const std::scoped_lock lock(big_lock());
  return tables().selectors.emplace(name).first->c_str();
}

// It is called with the method's type. On Linux, variable arguments travel as fixed ones do.
MOCK_API Word objc_msgSend(Word receiver, const char* selector, ...) {
  const std::scoped_lock lock(big_lock());
  va_list arguments;
  va_start(arguments, selector);
  Word result = 0;
  try {
    require(!is_forked(), "Metal does not survive a fork");
    const auto known = tables().selectors.find(std::string_view(selector));
    require(known != tables().selectors.end() && known->c_str() == selector,
            "the selector is not registered");
    Message message(selector, arguments, count_call(selector));
    result = deliver(receiver, message);
  } catch (const Misuse& misuse) {
    report(selector, misuse);
  }
  va_end(arguments);
  return result;
}

MOCK_API void* objc_autoreleasePoolPush() { return innermost_pool = new Pool{innermost_pool}; }

MOCK_API void objc_autoreleasePoolPop(void* token) {
  const std::scoped_lock lock(big_lock());
  try {
    require(token != nullptr && token == innermost_pool, "it is not the thread's innermost pool");
    const std::unique_ptr<Pool> pool(innermost_pool);
    innermost_pool = pool->outer;
    for (const Word handle : pool->handles) release(handle);
  } catch (const Misuse& misuse) {
    report(__func__, misuse);
  }
}

}  // namespace ricci::mock
