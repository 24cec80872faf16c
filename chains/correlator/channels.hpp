// Which chains take a channel: all that subscribe to it by name, and the one managed chain with the best claim.
#pragma once

#include "core/state/checkpoint.hpp"
#include "core/support/text.hpp"

namespace catena::chains {

/// The longest prefix wins; then the first definition whose patterns match; then the first with none.
std::optional<size_t> best_claim(std::span<const state::ChannelClaim> claims, std::string_view channel);

template <class Taker>
class Channels {
 public:
  void add(const state::ChainProfile& profile, Taker taker) {
    for (const std::string& channel : profile.channels) subscribers_[channel].push_back(taker);
    for (const state::ChannelClaim& claim : profile.claims) claims_.push_back(claim), claimants_.push_back(taker);
  }

  void find(std::string_view channel, bool may_be_claimed, std::vector<Taker>& takers) const {
    takers.clear();
    if (const auto named = subscribers_.find(channel); named != subscribers_.end()) takers = named->second;
    const std::optional<size_t> claim = may_be_claimed ? best_claim(claims_, channel) : std::nullopt;
    if (claim && std::ranges::count(takers, claimants_[*claim]) == 0) takers.push_back(claimants_[*claim]);
  }

 private:
  TextMap<std::vector<Taker>> subscribers_;
  std::vector<state::ChannelClaim> claims_;
  std::vector<Taker> claimants_;
};

}  // namespace catena::chains
