// Scans and sorts on a CPU, in vectors.
#pragma once

#include "plan/codegen/rows/scan.hpp"
#include "plan/codegen/rows/sort.hpp"

namespace ricci::plan::rows {

std::int64_t chunk_on_cpu(const Draft& draft, const ScanPass& pass);
void write_scan_for_cpu(const Draft& draft, Writer& writer, const ScanPass& pass);

std::vector<DType> words_on_cpu(const Sorting& sorting);
std::int64_t span_on_cpu(const Draft& draft, const Sorting& sorting);
void write_runs_for_cpu(const Draft& draft, Writer& writer, const Sorting& sorting,
                        const Runs& runs);
void write_merge_for_cpu(const Draft& draft, Writer& writer, const Sorting& sorting,
                         const Runs& from, const Runs& to);

}  // namespace ricci::plan::rows
