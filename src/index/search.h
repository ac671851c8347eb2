#pragma once

#include <span>
#include <vector>

#include "index/engine.h"

// The steps of a search that every index type shares: checking, batching and padding.
namespace nearmost {

// Rejects bad options, before anything is allocated for them.
void check_search_options(const Engine& engine, const SearchOptions& options);

// Rejects queries as a search would. Dense ones go in the copy's `values`.
SparseBuffer checked_copy(const Engine& engine, std::span<const float> queries, Job& job);
SparseBuffer checked_copy(const Engine& engine, const SparseRows& queries, Job& job);

void run_search(const Engine& engine, std::span<const float> queries, const SearchOptions& options,
                const ResultSpans& out, Job& job);
void run_search(const Engine& engine, const SparseRows& queries, const SearchOptions& options,
                const ResultSpans& out, Job& job);

std::vector<Group> run_group_search(const Engine& engine, std::span<const float> query,
                                    const GroupOptions& groups, const SearchOptions& options,
                                    Job& job);
std::vector<Group> run_group_search(const Engine& engine, const SparseRows& query,
                                    const GroupOptions& groups, const SearchOptions& options,
                                    Job& job);

}  // namespace nearmost
