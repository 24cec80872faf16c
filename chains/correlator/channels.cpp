#include "chains/correlator/channels.hpp"

namespace catena::chains {
namespace {

// MQTT's wildcards count too, so that a pattern can be written just like the subscription that it is meant for.
bool matches(std::string_view pattern, std::string_view text) {
  const auto is_wild = [&](size_t i) {
    return i < pattern.size() && (pattern[i] == '*' || pattern[i] == '#' || pattern[i] == '+');
  };
  size_t p = 0, after_wild = 0, resume = 0;
  for (size_t t = 0; t < text.size();) {
    if (is_wild(p)) {
      after_wild = ++p;
      resume = t;
    } else if (p < pattern.size() && pattern[p] == text[t]) {
      ++p, ++t;
    } else if (after_wild > 0 && (pattern[after_wild - 1] != '+' || text[resume] != '/')) {
      p = after_wild;
      t = ++resume;
    } else {
      return false;
    }
  }
  while (is_wild(p)) ++p;
  return p == pattern.size();
}

}  // namespace

std::optional<size_t> best_claim(std::span<const state::ChannelClaim> claims, std::string_view channel) {
  const auto merit = [&](size_t i) {
    return std::tuple(claims[i].prefix.size(), !claims[i].patterns.empty(), ~claims[i].rank);
  };
  std::optional<size_t> best;
  for (size_t i = 0; i < claims.size(); ++i) {
    const state::ChannelClaim& claim = claims[i];
    if (!channel.starts_with(claim.prefix) || (best && merit(i) <= merit(*best))) continue;
    const auto fits = [&](const std::string& pattern) {
      return matches(without_prefix(pattern, claim.prefix), channel.substr(claim.prefix.size()));
    };
    if (claim.patterns.empty() || std::ranges::any_of(claim.patterns, fits)) best = i;
  }
  return best;
}

}  // namespace catena::chains
