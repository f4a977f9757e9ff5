#pragma once

#include <memory>
#include <vector>

#include "workload/request.hpp"

namespace epsim {

/// The requests of all `sources` in order of arrival, each with its source's place as its class.
/// A null source has none.
/// A source's models are numbered from its entry in `first_models`.
std::unique_ptr<RequestSource> mix_sources(std::vector<std::unique_ptr<RequestSource>> sources,
                                           std::span<const std::uint8_t> first_models);

}  // namespace epsim
