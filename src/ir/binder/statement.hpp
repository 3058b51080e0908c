// Runs the passes over one statement.
#pragma once

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Adds the statement to the program, after the checks that it needs.
void bind_statement(Scope& scope, const notation::Statement& text);

/// Only gives the target of a statement in a recurrence its shape, and finds its type.
Type outline_statement(Scope& scope, const notation::Statement& text);

}  // namespace ricci::ir::binder
