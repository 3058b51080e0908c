// What a module holds.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ricci/nn/module.hpp"

namespace ricci::nn {

struct Module::Impl {
  struct Child {
    std::string name;
    Module module;
  };

  std::vector<NamedParameter> parameters;
  std::vector<NamedParameter> buffers;
  std::vector<Child> children;
  bool is_training = true;
  /// On `cpu`: the seed of the module's keys, and how many it has given.
  Parameter keys;
  /// Each rank of a job folds its own number into those keys.
  int rank = 0;
  /// Counts the changes to its members, and its removal from another module.
  std::uint64_t version = 0;
};

/// Visits the module and then all inside it, each with its name and a dot, or nothing.
void for_each_module(const Module& module,
                     const std::function<void(const std::string& prefix, Module::Impl&)>& visit,
                     const std::string& prefix = "");

/// The parameters and buffers in the order of `state_dict`.
std::vector<NamedParameter> saved_members(const Module& module);

/// From a sequence of its own, so that a module without weights does not shift those of others.
std::int64_t new_module_seed();

/// Refuses a parameter that is listed twice.
void require_distinct(std::string_view op, const Parameters& parameters);

/// Two I64 values on `cpu`.
Tensor keys_at(std::int64_t seed, std::int64_t position);

}  // namespace ricci::nn
