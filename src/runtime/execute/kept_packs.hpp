// Packed weights that stay with their storage from call to call.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/storage.hpp"

namespace ricci::runtime {

/// In all. Beyond that, weights are packed in each call.
constexpr std::int64_t kMostKeptBytes = std::int64_t{1} << 30;

/// Whether Ricci sees every write to it, and so can tell that a pack is up to date.
bool may_keep_packs(const Storage& source);

/// Null unless one was kept under this key, and the source has not been written since.
std::shared_ptr<Storage> find_pack(Storage& source, const std::string& key);

/// It is kept once the same values have been packed twice, so data that comes once costs no memory.
void offer_pack(Storage& source, std::uint64_t version, const std::string& key,
                std::shared_ptr<Storage> pack);

}  // namespace ricci::runtime
