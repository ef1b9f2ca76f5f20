// A row of sums in f64 with its certificate, for the fast path of exact sums. Included once for
// each target.
#if defined(STREW_KERNELS_CPU_SIMD_PROVED_SUMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_PROVED_SUMS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_PROVED_SUMS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_PROVED_SUMS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/exact/certificate.h"
#include "strew/kernels/cpu/simd/estimates-inl.h"
#include "strew/kernels/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// The terms have the precision of Term, and come from values of type Value.
template <class Value, class Term>
class ProvedSums {
  using Acc = Wide<Value>;
  using Key = Bits<Acc>;
  using Doubles = hn::ScalableTag<double>;
  using Terms = hn::ScalableTag<Acc>;
  using Keys = hn::RebindToUnsigned<Terms>;
  static constexpr bool kHasExcess = Certificate<Term>::kHasExcess;
  // An f64 has 29 bits to spare for sums of f32, which most segments never use up.
  static constexpr bool kMaySkipExcess = std::is_same_v<Term, float>;
  static constexpr std::int64_t kLanes = hn::MaxLanes(Terms());

  // In memory, the header is followed by the high parts, and then any excesses. Magnitudes are kept
  // for each lane, and are merged into the certificate at the end.
  struct alignas(kLineBytes) Header {
    Key largest[kLanes];
    Key below_smallest[kLanes];
    Certificate<Term> certificate;

    [[nodiscard]] double* high() { return reinterpret_cast<double*>(this + 1); }
  };

 public:
  using T = Value;

  static std::int64_t row_bytes(std::int64_t width) {
    return sizeof(Header) + (kHasExcess ? 2 : 1) * width * sizeof(double);
  }

  static void clear(void* row, std::int64_t width) {
    Header& header = clear_header(row);
    std::fill_n(header.high(), width, -0.0);
    std::fill_n(header.high() + width, kHasExcess ? width : 0, 0);
  }

  static HWY_INLINE void add(void* row, std::int64_t width, const T* values, std::int64_t first,
                             std::int64_t count) {
    add_terms(row, width, first, count,
              [=](auto d, std::int64_t i) HWY_ATTR { return load_wide(d, values + i); });
  }

  static bool closes(const Problem& problem, bool is_alone) {
    const Rounding& rounding = problem.get<RoundedSegments>().rounding;
    return is_alone && rounding.include_self && rounding.is_plain(dtype_of<T>());
  }

  // A single addition is rounded correctly, so it needs no proof. That holds by way of f32 too,
  // which has over twice the precision of any narrow float.
  static HWY_INLINE void close(T* out, void* /*row*/, const T* values, std::int64_t first,
                               std::int64_t count) {
    for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const auto sum = hn::Add(load_wide(d, out + first + i), load_wide(d, values + first + i));
      const auto nan = hn::Set(d, std::numeric_limits<Acc>::quiet_NaN());
      store_narrow(hn::IfThenElse(hn::IsNaN(sum), nan, unsign_overflow<T>(d, sum)), d,
                   out + first + i);
    });
  }

  static void add_weighted(void* row, const void* values, const void* weights,
                           const Gathering& gathering, std::int64_t width) {
    add_weighted_from(0, row, static_cast<const T*>(values), static_cast<const Acc*>(weights),
                      gathering, width);
  }

  static void add_messages(void* row, const MessagesArgs& args) {
    const Gathering& gathering = args.gathering;
    std::int64_t done = 0;
    if constexpr (kMaySkipExcess) {
      done = gathering.heads != 0 ? add_in_one_part<true>(row, args)
                                  : add_in_one_part<false>(row, args);
      if (done == args.width) return;
    }
    const auto* const values = static_cast<const T*>(args.values);
    const auto* const weights = static_cast<const Acc*>(gathering.weights);
    const Acc one = 1;
    for (std::int64_t i = 0; i < args.count; ++i) {
      if (const Slot upcoming = args.rows[i + args.ahead]; upcoming < gathering.source_rows) {
        prefetch_row(values + upcoming * args.row_stride + done,
                     (args.width - done) * std::int64_t{sizeof(T)});
      }
      add_weighted_from(done, row, values + args.rows[i] * args.row_stride,
                        gathering.heads != 0 ? weights + args.positions[i] * gathering.heads : &one,
                        gathering, args.width);
    }
  }

  static constexpr decltype(SegmentLoops::add_centred) add_centred = nullptr;
  static constexpr decltype(SegmentLoops::write) write = nullptr;

  static void merge(void* row, const void* other_row, std::int64_t width) {
    Header& header = *static_cast<Header*>(row);
    Header& other = *static_cast<Header*>(const_cast<void*>(other_row));
    header.certificate.merge(certificate_of(other));
    for_each_vector<double>(width, [&](auto d, std::int64_t i) HWY_ATTR {
      add_lanes(d, header.high() + i, width, hn::LoadU(d, other.high() + i));
      if constexpr (kHasExcess) {
        double* const excess = header.high() + width + i;
        hn::StoreU(hn::Add(hn::LoadU(d, excess), hn::LoadU(d, other.high() + width + i)), d,
                   excess);
      }
    });
  }

  template <class Width>
  static HWY_INLINE void finish(const Segments& segments, Slot slot, void* out, void* row,
                                Width width) {
    const Rounding& rounding = segments.problem.get_if<RoundedSegments>()->rounding;
    if (static_cast<Header*>(row)->certificate.terms == 0) return;
    const std::int64_t divisor = divisor_of(rounding, segments.batch, slot);
    if (divisor != 0 && rounding.out.dtype == dtype_of<T>()) {
      finish_plainly(segments, slot, static_cast<T*>(out), divisor, row, width);
    } else if (divisor != 0 && rounding.out.dtype == dtype_of<Term>()) {
      finish_plainly(segments, slot, static_cast<Term*>(out), divisor, row, width);
    } else {
      finish_each(segments, slot, row, width);
    }
  }

 private:
  static HWY_NOINLINE void add_weighted_from(std::int64_t first, void* row, const T* values,
                                             const Acc* weights, const Gathering& gathering,
                                             std::int64_t width) {
    for (std::int64_t head = 0, end = 0; end < width; ++head) {
      end += gathering.head_width;
      if (end <= first) continue;
      add_terms(row, width, first, end - first, [&](auto d, std::int64_t i) HWY_ATTR {
        const auto product = hn::Mul(load_wide(d, values + i), hn::Set(d, weights[head]));
        return gathering.rounds_to_f32
                   ? convert(d, convert(hn::Rebind<float, decltype(d)>(), product))
                   : product;
      });
      first = end;
    }
  }

  // Adds the messages a few columns at a time, for as long as one f64 holds each sum exactly.
  // Returns how many columns it took. If that is any, the messages have been counted.
  template <bool Weighs>
  static HWY_INLINE std::int64_t add_in_one_part(void* row, const MessagesArgs& args) {
    Header& header = *static_cast<Header*>(row);
    Certificate<Term> counted = header.certificate;
    counted.terms += args.count;
    const Key span = counted.span_of_one_part();
    std::int64_t first = 0;
    for (std::int64_t head = 0, end = 0; first == end && end < args.width; ++head) {
      end += args.gathering.head_width;
      while (first + 4 * kLanes <= end && try_columns<4, Weighs>(header, span, args, head, first))
        first += 4 * kLanes;
      while (first + kLanes <= end && try_columns<1, Weighs>(header, span, args, head, first))
        first += kLanes;
    }
    if (first != 0) header.certificate = counted;
    return first;
  }

  // The sums stay in registers, and are kept only if the terms' magnitudes lie within the span.
  template <int Vectors, bool Weighs>
  static HWY_INLINE bool try_columns(Header& header, Key span, const MessagesArgs& args,
                                     std::int64_t head, std::int64_t first) {
    constexpr std::int64_t kStep = kLanes * sizeof(T);
    const Doubles d;
    const Keys dk;
    double* const highs = header.high() + first;
    const T* const columns = static_cast<const T*>(args.values) + first;
    const Acc* const weights =
        Weighs ? static_cast<const Acc*>(args.gathering.weights) + head : nullptr;
    auto largest = hn::LoadU(dk, header.largest);
    auto below_smallest = hn::LoadU(dk, header.below_smallest);
    hn::Vec<Doubles> sums[2 * Vectors];
    for (int k = 0; k < 2 * Vectors; ++k) sums[k] = hn::LoadU(d, highs + k * kLanes / 2);
    for (std::int64_t i = 0; i < args.count; ++i) {
      const std::int64_t upcoming =
          args.rows[i + args.ahead] * args.row_stride * std::int64_t{sizeof(T)};
      const T* const values = columns + args.rows[i] * args.row_stride;
      const auto weight =
          hn::Set(Terms(), Weighs ? weights[args.positions[i] * args.gathering.heads] : 1);
      HWY_UNROLL(4)
      for (int k = 0; k < Vectors; ++k) {
        if (k * kStep % kLineBytes == 0) prefetch_at(columns, upcoming + k * kStep);
        auto terms = load_wide(Terms(), values + k * kLanes);
        if (Weighs) terms = hn::Mul(terms, weight);
        see_lanes(terms, largest, below_smallest);
        sums[2 * k] = hn::Add(sums[2 * k], hn::PromoteLowerTo(d, terms));
        sums[2 * k + 1] = hn::Add(sums[2 * k + 1], hn::PromoteUpperTo(d, terms));
      }
    }
    if (!hn::AllTrue(dk, hn::Lt(hn::Sub(largest, below_smallest), hn::Set(dk, span)))) return false;
    hn::StoreU(largest, dk, header.largest);
    hn::StoreU(below_smallest, dk, header.below_smallest);
    for (int k = 0; k < 2 * Vectors; ++k) hn::StoreU(sums[k], d, highs + k * kLanes / 2);
    return true;
  }

  static HWY_INLINE void see_lanes(hn::Vec<Terms> lanes, hn::Vec<Keys>& largest,
                                   hn::Vec<Keys>& below_smallest) {
    const auto keys = hn::ShiftLeft<1>(hn::BitCast(Keys(), lanes));
    largest = hn::Max(largest, keys);
    below_smallest = hn::Min(below_smallest, hn::Sub(keys, hn::Set(Keys(), 1)));
  }

  static HWY_INLINE Header& clear_header(void* row) {
    auto* const header = new (row) Header{};
    std::fill_n(header->below_smallest, kLanes, ~Key{0});
    return *header;
  }

  // It is 1 for a sum, and 0 if the options are not ones that the vectors take.
  static HWY_INLINE std::int64_t divisor_of(const Rounding& rounding, std::int64_t batch,
                                            Slot slot) {
    if (rounding.saturate) return 0;
    if (!rounding.has_counts()) return 1;
    if (!rounding.mean || rounding.counts.column_stride != 0 || std::is_same_v<Acc, double>)
      return 0;
    const std::int64_t count =
        rounding.counts.get<std::int64_t>({batch, slot, 0}) + (rounding.include_self ? 1 : 0);
    return count < kDivisorLimit ? count : 0;
  }

  static HWY_NOINLINE void finish_each(const Segments& segments, Slot slot, void* row,
                                       std::int64_t width) {
    for_each_columns(row, width, [&](const EstimatedColumns& sums) {
      round_or_recompute(segments, slot, sums);
    });
  }

  // The old values are one more term. Where the certificate holds, one pass adds, rounds and
  // clears.
  template <class Out>
  static HWY_NOINLINE HWY_FLATTEN void finish_plainly(const Segments& segments, Slot slot, Out* out,
                                                      std::int64_t divisor, void* row,
                                                      std::int64_t width) {
    const bool include_self = segments.problem.get_if<RoundedSegments>()->rounding.include_self;
    Header& header = *static_cast<Header*>(row);
    if (include_self)
      add_terms<false>(row, width, 0, width,
                       [=](auto d, std::int64_t i) HWY_ATTR { return load_wide(d, out + i); });
    const Certificate<Term> certificate = certificate_of(header);
    if (HWY_UNLIKELY(!certificate.is_exact())) {
      return divisor == 1 ? finish_carefully(segments, slot, out, include_self, row, width)
                          : finish_each(segments, slot, row, width);
    }
    const bool has_excess = kMaySkipExcess ? !certificate.fits_one_part() : kHasExcess;
    for_each_piece({0, width}, EstimatedColumns::kMost, [&](Range columns) HWY_ATTR {
      round_columns(out + columns.begin, columns.size(), [&](Wide<Out>* to) HWY_ATTR {
        double* const highs = header.high() + columns.begin;
        const Out* const old = include_self ? out + columns.begin : nullptr;
        has_excess ? take_columns<true>(highs, width, old, divisor, columns.size(), to)
                   : take_columns<false>(highs, width, old, divisor, columns.size(), to);
      });
    });
    clear_header(row);
  }

  // `old` is optional.
  template <bool HasExcess, class Out>
  static HWY_INLINE void take_columns(double* highs, std::int64_t width, const Out* old,
                                      std::int64_t divisor, std::int64_t count, Wide<Out>* to) {
    for_each_vector<double>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      auto high = hn::LoadU(d, highs + i);
      auto excess = HasExcess ? hn::LoadU(d, highs + width + i) : hn::Zero(d);
      hn::StoreU(hn::Set(d, -0.0), d, highs + i);
      if constexpr (HasExcess) hn::StoreU(hn::Zero(d), d, highs + width + i);
      if (old != nullptr) {
        const auto term = load_doubles(d, old + i);
        const auto sum = hn::Add(high, term);
        if constexpr (HasExcess) excess = hn::Sub(excess, error_of_sum(high, term, sum));
        high = sum;
      }
      if (divisor != 1)
        divide_for_rounding<HasExcess>(d, static_cast<double>(divisor), high, excess);
      store_for_rounding<Out, HasExcess>(d, high, excess, to + i);
    });
  }

  template <class Out>
  static HWY_NOINLINE void finish_carefully(const Segments& segments, Slot slot, Out* out,
                                            bool include_self, void* row, std::int64_t width) {
    for_each_columns(row, width, [&](EstimatedColumns& sums) HWY_ATTR {
      Out* const to = out + sums.first;
      const auto try_rounding = [&]() HWY_ATTR {
        for_each_vector<double>(include_self ? sums.count : 0,
                                [&](auto d, std::int64_t i) HWY_ATTR {
                                  add_measured(d, load_doubles(d, to + i), sums, i);
                                });
        return round_if_proven(sums, to);
      };
      sums.has_old = true;
      if (try_rounding()) return;
      if constexpr (std::is_same_v<Acc, float>) {
        segments.problem.get<RoundedSegments>().needs_fallback.raise();
        sum_by_exponent<T, Term>(segments, slot, sums);
        if (try_rounding()) return;
      }
      round_or_recompute(segments, slot, sums);
    });
  }

  // Calls body(the estimates of a few columns) across the row, and clears it.
  template <class Body>
  static HWY_INLINE void for_each_columns(void* row, std::int64_t width, Body body) {
    Header& header = *static_cast<Header*>(row);
    const double slack = certificate_of(header).slack();
    EstimatedColumns sums;
    for (sums.first = 0; sums.first < width; sums.first += sums.count) {
      sums.count = std::min(width - sums.first, EstimatedColumns::kMost);
      for (std::int64_t i = 0; i < sums.count; ++i) {
        sums.high[i] = header.high()[sums.first + i];
        sums.excess[i] = kHasExcess ? header.high()[width + sums.first + i] : 0;
        sums.slack[i] = slack;
      }
      body(sums);
    }
    clear(row, width);
  }

  template <bool HasExcess = kHasExcess, class D>
  static HWY_INLINE void add_lanes(D d, double* high, std::int64_t width, hn::Vec<D> terms) {
    const auto before = hn::LoadU(d, high);
    const auto sum = hn::Add(before, terms);
    hn::StoreU(sum, d, high);
    if constexpr (HasExcess) {
      hn::StoreU(hn::Sub(hn::LoadU(d, high + width), error_of_sum(before, terms, sum)), d,
                 high + width);
    }
  }

  template <bool HasExcess>
  static HWY_INLINE void add_vector(double* high, std::int64_t width, hn::Vec<Terms> terms) {
    const Doubles d;
    if constexpr (std::is_same_v<Acc, double>) {
      add_lanes<HasExcess>(d, high, width, terms);
    } else {
      add_lanes<HasExcess>(d, high, width, hn::PromoteLowerTo(d, terms));
      add_lanes<HasExcess>(d, high + kLanes / 2, width, hn::PromoteUpperTo(d, terms));
    }
  }

  // terms(tag, column) gives lanes of Acc. Without `Adds`, they only enter the certificate.
  template <bool Adds = true, class TermsAt>
  static HWY_INLINE void add_terms(void* row, std::int64_t width, std::int64_t first,
                                   std::int64_t count, TermsAt terms) {
    Header& header = *static_cast<Header*>(row);
    header.certificate.terms += first == 0;
    const Keys dk;
    auto largest = hn::LoadU(dk, header.largest);
    auto below_smallest = hn::LoadU(dk, header.below_smallest);
    const std::int64_t end = first + (count & -kLanes);
    const auto each_vector = [&](auto... steps) HWY_ATTR {
      for (std::int64_t i = first; i < end; i += kLanes) {
        const auto lanes = terms(Terms(), i);
        (steps(header.high() + i, lanes), ...);
      }
    };
    const auto see = [&](double* /*high*/, hn::Vec<Terms> lanes)
                         HWY_ATTR { see_lanes(lanes, largest, below_smallest); };
    const auto add_fully = [=](double* high, hn::Vec<Terms> lanes)
                               HWY_ATTR { add_vector<kHasExcess>(high, width, lanes); };
    const auto add_high = [=](double* high, hn::Vec<Terms> lanes)
                              HWY_ATTR { add_vector<false>(high, width, lanes); };
    // A column keeps its lane from one update to the next.
    const auto fits_high = [&]() HWY_ATTR {
      if constexpr (kMaySkipExcess) {
        const auto limit = hn::Set(dk, header.certificate.span_of_one_part());
        return hn::AllTrue(dk, hn::Lt(hn::Sub(largest, below_smallest), limit));
      }
      return false;
    };
    if constexpr (!Adds) {
      each_vector(see);
    } else if (!fits_high()) {
      each_vector(see, add_fully);
    } else {
      each_vector(see);
      fits_high() ? each_vector(add_high) : each_vector(add_fully);
    }
    hn::StoreU(largest, dk, header.largest);
    hn::StoreU(below_smallest, dk, header.below_smallest);
    const hn::CappedTag<double, 1> one;
    for (std::int64_t i = end; i < first + count; ++i) {
      const Acc term = hn::GetLane(terms(hn::CappedTag<Acc, 1>(), i));
      header.certificate.see(term);
      if constexpr (Adds) add_lanes(one, header.high() + i, width, hn::Set(one, term));
    }
  }

  static HWY_INLINE Certificate<Term> certificate_of(const Header& header) {
    const Keys dk;
    Certificate<Term> certificate = header.certificate;
    certificate.see(bit_cast<Acc>(hn::ReduceMax(dk, hn::LoadU(dk, header.largest)) >> 1));
    certificate.see(
        bit_cast<Acc>((hn::ReduceMin(dk, hn::LoadU(dk, header.below_smallest)) + 1) >> 1));
    return certificate;
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
