#include "api/require_zero.hpp"

#include <utility>

#include "api/formula/call.hpp"
#include "api/formula/launch.hpp"
#include "core/lazy.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci {

void require_zero(const Tensor& words, const std::string& name,
                  const std::function<std::string(std::array<std::int64_t, 2>)>& describe) {
  constexpr std::size_t kCachedChecks = 256;
  using Cache = runtime::BoundedCache<Routine>;
  static constinit Lazy<Cache> checks;
  const std::array<Argument, 1> arguments = {{{"words", words}}};
  const std::shared_ptr<backend::Device>& device = device_of(arguments, {});
  const auto routine =
      checks.get([] { return Cache(kCachedChecks); }).get(device->context_key() + '\n' + name, [&] {
        ir::Program program;
        add_tensor(program.tensors, "words", DType::I64, {2});
        program.tensors[0].argument = 0;
        program.results = {add_tensor(program.tensors, "found", DType::I64, {2})};
        ir::Statement copy = over_whole(program.tensors, program.results[0]);
        copy.body = element_at(program.tensors, {0, copy.target.subscripts});
        copy.kind = ir::SubscriptCheck{1, name, "", 0, describe};
        copy.text = "a check";
        program.statements = {copy};
        return std::make_shared<const Routine>(std::move(program), runtime::Label{copy.text});
      });
  run({routine, arguments, device});
}

}  // namespace ricci
