#include "runtime/execute/kept_packs.hpp"

#include <map>
#include <mutex>

#include "runtime/execute/bounded_cache.hpp"

namespace ricci::runtime {
namespace {

/// One storage may hold many weights, and other shapes of the data may want them in other orders.
constexpr std::size_t kMostKeys = 1024;
constexpr std::int64_t kMostCopies = 3;

std::atomic<std::int64_t> kept_bytes = 0;

class Kept {
 public:
  explicit Kept(std::shared_ptr<Storage> pack) : pack_(std::move(pack)) {
    kept_bytes += pack_->bytes();
  }
  ~Kept() { kept_bytes -= pack_->bytes(); }
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;

  const std::shared_ptr<Storage>& pack() const { return pack_; }

 private:
  std::shared_ptr<Storage> pack_;
};

}  // namespace

struct Packs {
  std::uint64_t version = 0;
  /// Null for one that has been made only once.
  std::map<std::string, std::unique_ptr<const Kept>> by_key = {};
};

bool may_keep_packs(const Storage& source) {
  return !source.is_borrowed() && !source.was_exposed() && source.device()->has_host_memory();
}

std::shared_ptr<Storage> find_pack(Storage& source, const std::string& key) {
  // Freeing takes the pool's lock, and so waits until this one is released.
  std::shared_ptr<Packs> stale;
  const std::scoped_lock lock(cache_mutex());
  if (source.packs && (source.packs->version != source.version() || !may_keep_packs(source)))
    stale.swap(source.packs);
  if (!source.packs) return nullptr;
  const auto found = source.packs->by_key.find(key);
  return found != source.packs->by_key.end() && found->second ? found->second->pack() : nullptr;
}

void offer_pack(Storage& source, std::uint64_t version, const std::string& key,
                std::shared_ptr<Storage> pack) {
  if (!may_keep_packs(source) || source.version() != version) return;
  const std::scoped_lock lock(cache_mutex());
  if (!source.packs) source.packs = std::make_shared<Packs>(Packs{version});
  auto& by_key = source.packs->by_key;
  if (source.packs->version != version) return;
  const auto found = by_key.find(key);
  if (found == by_key.end()) {
    if (by_key.size() < kMostKeys) by_key.try_emplace(key);
    return;
  }
  std::int64_t own_bytes = pack->bytes();
  for (const auto& [other, kept] : by_key) own_bytes += kept ? kept->pack()->bytes() : 0;
  if (!found->second && kept_bytes + pack->bytes() <= kMostKeptBytes &&
      own_bytes <= kMostCopies * source.bytes()) {
    found->second = std::make_unique<const Kept>(std::move(pack));
  }
}

}  // namespace ricci::runtime
