// The basis of the network simplex method for few nodes, where walking a tree is mostly
// mispredicted branches. Here each node has its path to the root as a set of bits, one for each
// arc. A cycle is then the difference of two sets, and a pivot is one sweep over all nodes.
//
// Each node sends a sliver of extra flow to the root. No arc is then ever empty, so every pivot
// lowers the cost, which rules out cycling. The slivers are rounded away at the end.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

// It has SpanningTree's interface, for up to 64 nodes a word.
template <int kWords>
class SmallTree {
 public:
  static constexpr int kMostNodes = 64 * kWords;

  void reset(int count, int padding) {
    count_ = count;
    arcs_ = 0;
    potentials_.assign(count + padding, 0);
    std::fill_n(slivers_, count, 1);
    std::fill_n(upward_, kWords, 0);
    for (auto& paths : paths_) std::fill(paths + count, paths + round_up(count, kLanes<double>), 0);
  }

  void attach(int child, int parent, Flow flow, double cost) {
    slivers_[parent] += slivers_[child];
    flows_[arcs_] = std::abs(flow * kSlivers + slivers_[child]);
    costs_[arcs_] = cost;
    upward_[arcs_ / 64] |= Word{flow >= 0} << (arcs_ % 64);
    ends_[arcs_++] = {child, parent};
  }

  void close(int root) {
    for (auto& paths : paths_) paths[root] = 0;
    for (int arc = arcs_ - 1; arc >= 0; --arc) {
      const auto [child, parent] = ends_[arc];
      for (auto& paths : paths_) paths[child] = paths[parent];
      paths_[arc / 64][child] |= Word{1} << (arc % 64);
      const auto upward = static_cast<double>((upward_[arc / 64] >> (arc % 64)) & 1);
      potentials_[child] = potentials_[parent] + (1 - 2 * upward) * costs_[arc];
    }
  }

  double* potentials() { return potentials_.data(); }

  // Calls visit(one end, the other, flow, cost) for each arc.
  template <class Visit>
  void each_arc(const Visit& visit) const {
    for (int arc = 0; arc < arcs_; ++arc)
      visit(ends_[arc].first, ends_[arc].second, (flows_[arc] + kSlivers / 2) / kSlivers,
            costs_[arc]);
  }

  void pivot(const Arc& arc) {
    // The flow runs down the path of arc.from, and up that of arc.to.
    Word cycle[kWords];
    Word shrinking[kWords];
    Flow least = std::numeric_limits<Flow>::max();
    int leaving = 0;
    for (int word = 0; word < kWords; ++word) {
      cycle[word] = paths_[word][arc.from] ^ paths_[word][arc.to];
      shrinking[word] = cycle[word] & (paths_[word][arc.to] ^ upward_[word]);
      for (Word rest = shrinking[word]; rest != 0; rest &= rest - 1) {
        const int number = 64 * word + __builtin_ctzll(rest);
        leaving = flows_[number] < least ? number : leaving;
        least = std::min(flows_[number], least);
      }
    }
    for (int word = 0; word < kWords; ++word) {
      for (Word rest = cycle[word]; rest != 0; rest &= rest - 1) {
        const int bit = __builtin_ctzll(rest);
        flows_[64 * word + bit] +=
            least - 2 * least * static_cast<Flow>((shrinking[word] >> bit) & 1);
      }
    }

    // The new arc takes the leaving one's number. Nodes under that now go round the cycle.
    const int place = leaving / 64;
    const int bit = leaving % 64;
    const Word holds_from = (paths_[place][arc.from] >> bit) & 1;
    const int inner = holds_from != 0 ? arc.from : arc.to;
    const double reduced = arc.cost + potentials_[arc.from] - potentials_[arc.to];
    flows_[leaving] = least;
    costs_[leaving] = arc.cost;
    cycle[place] ^= Word{1} << bit;
    // The arcs between `inner` and the leaving one turn over.
    for (int word = 0; word < kWords; ++word) {
      const Word above = paths_[word][ends_[leaving].first] | paths_[word][ends_[leaving].second];
      upward_[word] ^= paths_[word][inner] & ~above;
    }
    upward_[place] = (upward_[place] & ~(Word{1} << bit)) | holds_from << bit;
    ends_[leaving] = {arc.from, arc.to};
    reroute(place, bit, cycle, (1 - 2 * static_cast<double>(holds_from)) * reduced);
  }

 private:
  using Word = std::uint64_t;
  using V = Doubles;
  static constexpr Flow kSlivers = 512;
  static_assert(kSlivers / 2 >= kMostNodes &&
                kMostFlow <= std::numeric_limits<Flow>::max() / (2 * kSlivers));

  CSIM_INLINE void reroute(int place, int bit, const Word* cycle, double change) {
    Bits<V> toggles[kWords];
    for (int word = 0; word < kWords; ++word) toggles[word] = Bits<V>{} + cycle[word];
    const Bits<V> step = bits_of(splat<V>(change));
    double* potentials = potentials_.data();
    const int count = count_;
    for (int node = 0; node < count; node += kLanes<double>) {
      Bits<V> paths;
      std::memcpy(&paths, &paths_[place][node], sizeof paths);
      const Bits<V> under = -((paths >> bit) & 1);
      store(potentials + node, load(potentials + node) + from_bits<V>(step & under));
      for (int word = 0; word < kWords; ++word) {
        std::memcpy(&paths, &paths_[word][node], sizeof paths);
        paths ^= toggles[word] & under;
        std::memcpy(&paths_[word][node], &paths, sizeof paths);
      }
    }
  }

  alignas(kCacheLine) Word paths_[kWords][kMostNodes] = {};
  Flow flows_[kMostNodes] = {};
  double costs_[kMostNodes] = {};
  Word upward_[kWords] = {};
  std::vector<double> potentials_;
  std::pair<int, int> ends_[kMostNodes];
  int slivers_[kMostNodes] = {};  // Only for building.
  int count_ = 0;
  int arcs_ = 0;
};

class SmallTrees {
 public:
  // use(tree) for the smallest tree that holds so many nodes, or false if none does.
  template <class Use>
  bool with_tree(Index nodes, const Use& use) {
    if (nodes <= 64) return use(one_word_);
    if (nodes <= 128) return use(two_words_);
    if (nodes <= 192) return use(three_words_);
    return nodes <= 256 && use(four_words_);
  }

 private:
  SmallTree<1> one_word_;
  SmallTree<2> two_words_;
  SmallTree<3> three_words_;
  SmallTree<4> four_words_;
};

}  // namespace csim::CSIM_LEVEL
