#include "plan/codegen/arguments.hpp"

#include "plan/passes/sizes.hpp"

namespace ricci::plan {

Value Arguments::number(const std::int64_t& source) {
  const bool is_small = source >= -kLargestConstant && source <= kLargestConstant;
  return is_small ? builder_.integer(source) : argument(&source, source);
}

Value Arguments::argument(const void* source, std::int64_t value) {
  Value& known = arguments_[source];
  if (!known) known = builder_.parameter(value);
  return known;
}

}  // namespace ricci::plan
