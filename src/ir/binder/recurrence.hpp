// Statements that read their own targets, or later ones.
#pragma once

#include <span>

#include "ir/binder/scope.hpp"

namespace ricci::ir::binder {

/// How many of these statements the first one needs to be bound with: none unless it reads ahead.
std::size_t count_recurrence(const Scope& scope, std::span<const notation::Statement> rest);

void bind_recurrence(Scope& scope, std::span<const notation::Statement> texts);

}  // namespace ricci::ir::binder
