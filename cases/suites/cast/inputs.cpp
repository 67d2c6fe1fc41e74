#include "cases/suites/cast/inputs.h"

#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "cases/model/text.h"
#include "kernels/kernels.h"

namespace rankdiff {
namespace {

// Finite magnitudes: all of them, or those at both ends of each binade.
std::vector<Bits> magnitudes_of(DType dtype, bool all) {
  const Bits binade = Bits{1} << format_of(dtype).fraction_bits;
  std::vector<Bits> found;
  for (Bits bits = 0; bits <= largest(dtype); ++bits) {
    if (!all && bits % binade == 2 && binade > 4) bits += binade - 4;
    found.push_back(std::min(bits, largest(dtype)));
  }
  return found;
}

std::vector<Bits> find_edges(DType from, DType to) {
  std::vector<Bits> edges = magnitudes_of(from, format_of(from).bytes == 1);
  edges.insert(edges.end(), {largest(from) + 1, largest(from) + 2, sign_bit(from) - 1});
  const auto add_round = [&](double value) {
    const Bits nearest = encode(from, value);
    edges.insert(edges.end(), {nearest - 1, nearest, nearest + 1});
  };
  for (const Bits bits :
       to == DType::f64 ? std::vector<Bits>() : magnitudes_of(to, format_of(to).bytes <= 2)) {
    const double value = decode(to, bits);
    const double step = bits < largest(to) ? decode(to, bits + 1) - value : value - decode(to, bits - 1);
    const double tie = value + step / 2;
    edges.push_back(encode(from, value));
    add_round(tie);
    // N3: from f64, a value also becomes a tie by rounding to f32 first.
    for (const int side : {-1, 1}) {
      if (from == DType::f64 && to != DType::f32)
        add_round((tie + decode(DType::f32, encode(DType::f32, tie) + side)) / 2);
    }
  }
  for (Bits& bits : edges) bits &= sign_bit(from) - 1;
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  for (std::size_t i = 0, count = edges.size(); i < count; ++i) edges.push_back(edges[i] | sign_bit(from));
  return edges;
}

const std::vector<Bits>& edges_of(const Case& c) {
  static std::mutex mutex;
  static std::map<std::pair<DType, DType>, std::vector<Bits>> known;
  const std::lock_guard lock(mutex);
  std::vector<Bits>& edges = known[{c.dtype("from"), c.dtype("to")}];
  if (edges.empty()) edges = find_edges(c.dtype("from"), c.dtype("to"));
  return edges;
}

// Most patterns of f64 lie beyond every other format, so a random one is a random f32 with more fraction
// bits.
std::vector<Bits> random_inputs(const Case& c, std::int64_t first, std::int64_t count) {
  const DType from = c.dtype("from");
  const auto words = [&](const char* stream) {
    std::vector<std::uint32_t> drawn(count);
    kernels::generate(static_cast<std::uint32_t>(stable_hash(c["seed"] + stream)),
                      static_cast<std::uint32_t>(first), drawn);
    return drawn;
  };
  std::vector<Bits> inputs;
  for (const std::uint32_t word : words(""))
    inputs.push_back(from == DType::f64 ? cast(word, DType::f32, from) : word & all_ones(from));
  if (from == DType::f64)
    std::ranges::transform(inputs, words("/low"), inputs.begin(),
                           [](Bits high, std::uint32_t low) { return high ^ low >> 3; });
  return inputs;
}

std::int64_t number_at(const Case& c, std::string_view key) { return parse_integer(c[key]).value_or(0); }

}  // namespace

std::int64_t cast_list_size(const Case& c) {
  if (c.gives("input")) return 1;
  if (c["values"] == "edges") return std::ssize(edges_of(c));
  return std::int64_t{1} << (c["values"] == "all" ? 8 * format_of(c.dtype("from")).bytes : 32);
}

std::int64_t cast_input_count(const Case& c) {
  return c.gives("count") ? number_at(c, "count")
                          : std::min(cast_list_size(c) - number_at(c, "first"),
                                     c["values"] == "random" ? kCastPart / 16 : kCastPart);
}

Tensor cast_inputs(const Case& c) {
  const std::int64_t first = number_at(c, "first");
  const std::int64_t count = cast_input_count(c);
  Tensor tensor = filled(c.dtype("from"), {count}, 0);
  if (c.gives("input")) {
    tensor.elements = {encode(tensor.dtype, std::strtod(c["input"].c_str(), nullptr))};
  } else if (c["values"] == "edges") {
    std::copy_n(edges_of(c).begin() + first, count, tensor.elements.begin());
  } else if (c["values"] == "all") {
    std::iota(tensor.elements.begin(), tensor.elements.end(), static_cast<Bits>(first));
  } else {
    tensor.elements = random_inputs(c, first, count);
  }
  return tensor;
}

bool overflows(Bits bits, DType from, DType to) {
  return !std::isnan(decode(from, bits)) && !std::isfinite(decode(to, cast(bits, from, to)));
}

std::optional<Bits> first_overflow(DType from, DType to) {
  const DType searched = from == DType::f64 ? DType::f32 : from;
  Bits low = 0;
  Bits high = largest(searched) + (format_of(searched).specials == Specials::ieee ? 1 : 0);
  if (!overflows(high, searched, to)) return std::nullopt;
  while (high - low > 1) {
    const Bits middle = (low + high) / 2;
    (overflows(middle, searched, to) ? high : low) = middle;
  }
  return cast(high, searched, from);
}

}  // namespace rankdiff
