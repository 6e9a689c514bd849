// One sparse row, and the walk along two of them.
#pragma once

namespace csim::CSIM_LEVEL {

template <class T>
struct RowEntries {
  const Index* columns = nullptr;
  const T* values = nullptr;
  Index size = 0;
};

template <class T>
RowEntries<T> row_of(const SparseRows<T>& rows, Index row) {
  const Range own = rows.entries(row);
  return {rows.columns + own.begin, rows.values + own.begin, own.size()};
}

// Calls visit(x, y, feature) for each feature that either row has.
template <class T, class Visit>
CSIM_INLINE void merge_rows(RowEntries<T> x, RowEntries<T> y, const Visit& visit) {
  constexpr Index kEnd = std::numeric_limits<Index>::max();
  for (Index i = 0, j = 0; i < x.size || j < y.size;) {
    const Index own = i < x.size ? x.columns[i] : kEnd;
    const Index other = j < y.size ? y.columns[j] : kEnd;
    visit(own <= other ? x.values[i++] : T{}, other <= own ? y.values[j++] : T{},
          std::min(own, other));
  }
}

}  // namespace csim::CSIM_LEVEL
