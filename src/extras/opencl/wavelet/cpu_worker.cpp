// Each row is read once: it is lifted along itself in the cache, and then passes through all four steps down
// the columns at once, with four rows of state.
#include <algorithm>

#include "level.h"

// The choice of clone is made before the thread sanitizer has started, and crashes it.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define EVENKEEL_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define EVENKEEL_VECTORISED
#endif

namespace evenkeel::wavelet {
namespace {

using Index = std::int64_t;

Index mirrored(Index at, Index size) {
  while (at < 0 || at >= size) at = at < 0 ? -at : 2 * size - 2 - at;
  return at;
}

EVENKEEL_VECTORISED void lift(float* __restrict target, const float* __restrict pairs, Index count,
                              float step) {
  for (Index i = 0; i < count; ++i) target[i] += step * (pairs[i] + pairs[i + 1]);
}

EVENKEEL_VECTORISED void separate(const float* __restrict row, float* __restrict even, float* __restrict odd,
                                  Index width) {
  for (Index i = 0; i < width / 2; ++i) {
    even[i] = row[2 * i];
    odd[i] = row[2 * i + 1];
  }
  if (width % 2 == 1) even[width / 2] = row[width - 1];
}

EVENKEEL_VECTORISED void interleave(const float* __restrict even, const float* __restrict odd,
                                    float* __restrict row, Index width) {
  for (Index i = 0; i < width / 2; ++i) {
    row[2 * i] = even[i];
    row[2 * i + 1] = odd[i];
  }
  if (width % 2 == 1) row[width - 1] = even[width / 2];
}

EVENKEEL_VECTORISED void scale(const float* __restrict from, float* __restrict to, Index count, float gain) {
  for (Index i = 0; i < count; ++i) to[i] = from[i] * gain;
}

/// Takes in the next two rows, and leaves in their place the finished rows from three rows before.
EVENKEEL_VECTORISED void liftColumns(float* __restrict upper, float* __restrict lower,
                                     float* __restrict state0, float* __restrict state1,
                                     float* __restrict state2, float* __restrict state3, Index count,
                                     std::array<float, 4> steps) {
  for (Index i = 0; i < count; ++i) {
    const float first = upper[i] + steps[0] * (state0[i] + lower[i]);
    const float second = state0[i] + steps[1] * (state1[i] + first);
    const float third = state1[i] + steps[2] * (state2[i] + second);
    upper[i] = state2[i] + steps[3] * (state3[i] + third);
    state0[i] = lower[i];
    lower[i] = state3[i] = third;
    state1[i] = first;
    state2[i] = second;
  }
}

/// Its rows hold the even columns and then the odd ones, with a spare value between and after them.
class Sweep {
 public:
  Sweep(const Level& level, std::vector<float>& memory)
      : level_(level),
        lows_(level.lowWidth()),
        highs_(level.width / 2),
        pitch_((level.width + 3) / 16 * 16 + 48) {
    memory.assign(6 * pitch_, 0);
    rows_ = memory.data();
  }

  void run(Range rows) {
    // Going forward the odd rows are lifted first, and going back the even ones.
    const Index parity = level_.forward ? 1 : 0;
    for (Index y = (rows.from & ~Index{1}) - 2 * kHalo + parity; y - 3 < rows.to; y += 2) {
      for (const Index offset : {0, 1}) load(mirrored(y + offset, level_.height), row(offset));
      liftColumns(row(0), row(1), row(2), row(3), row(4), row(5), lows_ + 2 + highs_, level_.steps());
      for (const Index offset : {0, 1}) {
        if (y - 3 + offset >= rows.from && y - 3 + offset < rows.to) store(y - 3 + offset, row(offset));
      }
    }
  }

 private:
  [[nodiscard]] float* row(Index index) const { return rows_ + index * pitch_; }
  static float gainOf(Index y) { return y % 2 == 0 ? kLowGain : kHighGain; }

  void load(Index y, float* even) const {
    float* odd = even + lows_ + 2;
    if (level_.forward) {
      separate(level_.picture.row(y), even, odd, level_.width);
    } else {
      scale(level_.lowPart(y), even, lows_, 1 / (gainOf(y) * kLowGain));
      scale(level_.highPart(y), odd, highs_, 1 / (gainOf(y) * kHighGain));
    }
    bool oddTurn = level_.forward;
    for (const float step : level_.steps()) {
      even[lows_] = even[lows_ - 1];
      odd[-1] = odd[0];
      odd[highs_] = odd[highs_ - 1];
      oddTurn ? lift(odd, even, highs_, step) : lift(even, odd - 1, lows_, step);
      oddTurn = !oddTurn;
    }
  }

  void store(Index y, const float* even) const {
    const float* odd = even + lows_ + 2;
    if (!level_.forward) return interleave(even, odd, level_.picture.row(y), level_.width);
    scale(even, level_.lowPart(y), lows_, gainOf(y) * kLowGain);
    scale(odd, level_.highPart(y), highs_, gainOf(y) * kHighGain);
  }

  const Level& level_;
  Index lows_;
  Index highs_;
  Index pitch_;
  float* rows_ = nullptr;
};

}  // namespace

RowWorker cpuWorker() {
  return [memory = std::vector<float>()](const Level& level, Range rows) mutable {
    Sweep(level, memory).run(rows);
  };
}

}  // namespace evenkeel::wavelet
