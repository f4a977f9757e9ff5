#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

enum class Precision : std::uint8_t { bf16, fp8, nvfp4, mxfp4, int4, int8 };

/// A row of the table of number formats. Sizes are in bytes for each value.
struct NumberFormat {
  const char* name;
  double size;
  double weight_scales;
  double activation_scales;
  double cache_scales;
  Precision activations;  // the activation format that usually goes with such weights
};

// Published. FP8 has an FP32 scale for 128 x 128 weights and for 128 activations, and one for a
// whole KV cache. NVFP4 has an FP8 scale for 16 values, and MXFP4 a one-byte exponent for 32. INT4
// has a BF16 scale for a group, which is of 32 unless a model says otherwise. INT8's scales,
// one for each row, are too few to count.
inline constexpr std::array<NumberFormat, 6> number_formats{
    {{"bf16", 2, 0, 0, 0, Precision::bf16},
     {"fp8", 1, 4.0 / (128 * 128), 4.0 / 128, 0, Precision::fp8},
     {"nvfp4", 0.5, 1.0 / 16, 1.0 / 16, 1.0 / 16, Precision::nvfp4},
     {"mxfp4", 0.5, 1.0 / 32, 1.0 / 32, 1.0 / 32, Precision::fp8},
     {"int4", 0.5, 2.0 / 32, 2.0 / 32, 2.0 / 32, Precision::bf16},
     {"int8", 1, 0, 0, 0, Precision::int8}}};

template <class T>
using PerPrecision = std::array<T, number_formats.size()>;

constexpr const NumberFormat& format_of(Precision precision) {
  return number_formats[static_cast<std::size_t>(precision)];
}

/// One value without its scales.
constexpr Bytes element_size(Precision precision) { return {format_of(precision).size}; }

constexpr Bytes activation_size(Precision precision) {
  return {format_of(precision).size + format_of(precision).activation_scales};
}

constexpr Bytes cached_size(Precision precision) {
  return {format_of(precision).size + format_of(precision).cache_scales};
}

constexpr bool is_four_bit(Precision precision) { return format_of(precision).size < 1; }

inline constexpr Bytes bf16_size = element_size(Precision::bf16);
inline constexpr Bytes fp32_size{4};

Value<Precision> precision_value();

/// The operands of a matrix product.
struct MatrixFormat {
  /// With the format's usual activations and scales.
  constexpr MatrixFormat(Precision stored = Precision::fp8)
      : weights(stored),
        activations(format_of(stored).activations),
        weight_size{format_of(stored).size + format_of(stored).weight_scales} {}

  Precision weights;
  Precision activations;
  Bytes weight_size;
  bool has_tensor_scales = false;  // FP8 with one scale for a matrix, and not one for each block
};

/// The matrices that a checkpoint quantises together.
enum class WeightPart : std::uint8_t {
  attention,  // all projections but the last
  attention_output,
  linear_attention,
  dense_ffn,
  shared_experts,
  experts,
  head,
  unquantised,  // embeddings and gates
};
inline constexpr std::array weight_part_names{"attention", "attention_output", "linear_attention",
                                              "dense_ffn", "shared_experts",   "experts",
                                              "head"};

/// The parts that a checkpoint keeps in another format than its own.
struct PartFormats {
  std::array<std::optional<Precision>, weight_part_names.size()> parts;
  Precision kv_cache = Precision::bf16;  // the format that the checkpoint has scales for
  /// The mean size of a weight, for a part whose layers differ in their format.
  std::array<std::optional<double>, weight_part_names.size()> weight_bytes;

  bool operator==(const PartFormats&) const = default;
};

/// How a model's matrices are stored and multiplied.
struct WeightFormats {
  Precision weights = Precision::fp8;
  std::optional<Precision> activations;
  PerPrecision<PartFormats> exceptions;  // by the value of `weights`
  bool fp8_tensor_scales = false;
  int int4_group = 32;
  bool int4_zero_points = false;

  MatrixFormat of(WeightPart part) const;
  Precision kv_cache() const { return exceptions[static_cast<std::size_t>(weights)].kv_cache; }

  bool operator==(const WeightFormats&) const = default;
};

void declare(Settings& settings, PartFormats& formats);
void declare(Settings& settings, WeightFormats& formats);

/// One key for each number format.
template <class T>
void declare_by_precision(Settings& settings, PerPrecision<T>& fields, const Value<T>& value,
                          const char* help) {
  for (std::size_t index = 0; index < fields.size(); ++index)
    settings.add(number_formats[index].name, fields[index], value, help);
}

}  // namespace epsim
