#pragma once

#include <memory>

#include "blocks/tiling.hpp"

namespace csim {

// Writes all of a producer's values. Each block is made in its final place, and stays in cache
// through every stage.
template <class T>
void store_all(const Producer<T>& producer, View<T> out, Run& run) {
  Tiling<T>::any_shape(producer.layout())
      .walk(
          run, [&] { return producer.filler(run); },
          [&](std::unique_ptr<Filler<T>>& filler, Index /*task*/, Range rows, Range cols) {
            filler->fill(rows, cols, out.part(rows, cols));
          });
}

}  // namespace csim
