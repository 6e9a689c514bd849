// The basis of the network simplex method, for arcs without capacities.
//
// Flows are integers, so they are exact. The tree is strongly feasible: an arc without flow points
// toward the root. Cunningham's choice of the leaving arc keeps it so, which rules out cycling.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "runtime/matrix.hpp"

namespace csim {

using Flow = std::int64_t;
// The most that all sources together may send.
constexpr Flow kMostFlow = Flow{1} << 52;

// Carries flow from one node to another. In the tree, potential[to] = potential[from] + cost.
struct Arc {
  int from = 0;
  int to = 0;
  double cost = 0;
};

class SpanningTree {
 public:
  struct Node {
    Flow flow;    // Toward the parent; negative if the arc points the other way.
    double rise;  // Its potential less its parent's.
    int parent;
    int size;      // Of its subtree.
    int last;      // Of its subtree, in preorder.
    int previous;  // In preorder, which is a ring.
  };

  // Starts with no arcs. Potentials can be read up to `padding` places past the last node.
  void reset(int count, int padding) {
    count_ = count;
    nodes_.resize(count);
    next_.resize(count);
    potentials_.assign(count + padding, 0);
    for (int node = 0; node < count; ++node) nodes_[node] = {0, 0, -1, 1, node, node};
  }

  // Builds the tree from the leaves up: the child must have all of its own children already.
  void attach(int child, int parent, Flow flow, double cost) {
    Node& below = nodes_[child];
    Node& above = nodes_[parent];
    below.parent = parent;
    below.flow = flow;
    below.rise = flow >= 0 ? -cost : cost;
    link(above.last, child);
    above.last = below.last;
    above.size += below.size;
  }

  void close(int root) {
    root_ = root;
    link(nodes_[root].last, root);
    refresh();
  }

  int size() const { return count_; }
  const Node& operator[](int node) const { return nodes_[node]; }
  double* potentials() { return potentials_.data(); }

  // Calls visit(node) for all but the root, parents first.
  template <class Visit>
  void descend(const Visit& visit) const {
    for (int node = next_[root_]; node != root_; node = next_[node]) visit(node);
  }

  // Calls visit(one end, the other, flow, cost) for each arc.
  template <class Visit>
  void each_arc(const Visit& visit) const {
    descend([&](int number) {
      const Node& node = nodes_[number];
      visit(number, node.parent, std::abs(node.flow), node.flow >= 0 ? -node.rise : node.rise);
    });
  }

  // Computes the potentials afresh, without the rounding of the pivots.
  void refresh() {
    potentials_[root_] = 0;
    descend([&](int node) {
      potentials_[node] = potentials_[nodes_[node].parent] + nodes_[node].rise;
    });
  }

  // Brings in an arc, and sends as much flow as possible around the cycle that it closes.
  void pivot(const Arc& arc) {
    Node* const nodes = nodes_.data();
    int apex = arc.from;
    for (int other = arc.to; apex != other;) {
      const bool lower = nodes[apex].size < nodes[other].size;
      const int above = nodes[lower ? apex : other].parent;
      apex = lower ? above : apex;
      other = lower ? other : above;
    }

    // The flow runs down from the apex to arc.from, and up again from arc.to. The last arc on that
    // way to run dry leaves. As unsigned numbers, the flows that grow are too large to matter.
    auto least = ~std::uint64_t{0} >> 1;
    int leaving = -1;
    for (int node = arc.from; node != apex; node = nodes[node].parent) {
      const auto room = static_cast<std::uint64_t>(nodes[node].flow);
      leaving = room < least ? node : leaving;
      least = std::min(room, least);
    }
    const int on_the_way_down = leaving;
    for (int node = arc.to; node != apex; node = nodes[node].parent) {
      const auto room = static_cast<std::uint64_t>(~nodes[node].flow);  // One less than its size.
      leaving = room < least ? node : leaving;
      least = room < least ? room + 1 : least;
    }

    // The subtree under the leaving arc holds one end of the new arc, and will hang from the other.
    const bool holds_from = leaving == on_the_way_down;
    const int inner = holds_from ? arc.from : arc.to;
    const int outer = holds_from ? arc.to : arc.from;
    const Flow outward = holds_from ? static_cast<Flow>(least) : -static_cast<Flow>(least);
    const double rise = holds_from ? -arc.cost : arc.cost;
    const int moved = nodes[leaving].size;
    for (int node = nodes[leaving].parent; node != apex; node = nodes[node].parent) {
      nodes[node].flow -= outward;
      nodes[node].size -= moved;
    }
    for (int node = outer; node != apex; node = nodes[node].parent) {
      nodes[node].flow += outward;
      nodes[node].size += moved;
    }
    cut(leaving);
    const int last = turn_over(inner, leaving, outward);
    nodes[inner] = {outward, rise, outer, moved, last, outer};
    hang(inner, outer);
    shift_potentials(inner, potentials_[outer] + rise - potentials_[inner]);
  }

 private:
  void link(int first, int second) {
    next_[first] = second;
    nodes_[second].previous = first;
  }

  // For a node and those above it.
  void replace_last(int node, int before, int after) {
    for (; node >= 0 && nodes_[node].last == before; node = nodes_[node].parent) {
      nodes_[node].last = after;
    }
  }

  void cut(int top) {
    const Node& node = nodes_[top];
    replace_last(node.parent, node.last, node.previous);
    link(node.previous, next_[node.last]);
  }

  void hang(int top, int parent) {
    link(nodes_[top].last, next_[parent]);
    link(parent, top);
    replace_last(parent, parent, nodes_[top].last);
  }

  // Makes `bottom` the root of the subtree of `top`, and gives the new end of its preorder. Each
  // node on the path between them follows its former child, with what lay before and after that.
  int turn_over(int bottom, int top, Flow outward) {
    const int total = nodes_[top].size;
    Node child = nodes_[bottom];
    int tail = child.last;
    int after_child = next_[tail];
    for (int node = bottom; node != top;) {
      const int parent = child.parent;
      const Node old = nodes_[parent];
      const bool has_rest = old.last != child.last;
      const int after_parent = has_rest ? next_[old.last] : after_child;
      nodes_[parent] = {outward - child.flow, -child.rise, node, total - child.size, 0, tail};
      next_[tail] = parent;
      tail = child.previous;
      if (has_rest) {
        link(tail, after_child);
        tail = old.last;
      }
      after_child = after_parent;
      child = old;
      node = parent;
    }
    for (int node = top; node != bottom; node = nodes_[node].parent) nodes_[node].last = tail;
    return tail;
  }

  // Only differences matter, so the smaller side of the new arc is the one to move.
  void shift_potentials(int top, double change) {
    const int inside = nodes_[top].size;
    const bool smaller = 2 * inside <= count_;
    const int* next = next_.data();
    double* potentials = potentials_.data();
    const double step = smaller ? change : -change;
    int node = smaller ? top : next[nodes_[top].last];
    for (int left = smaller ? inside : count_ - inside; left > 0; --left, node = next[node]) {
      potentials[node] += step;
    }
  }

  int count_ = 0;
  int root_ = 0;
  std::vector<Node> nodes_;
  std::vector<int> next_;
  std::vector<double> potentials_;
};

}  // namespace csim
