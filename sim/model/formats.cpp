#include "model/formats.hpp"

#include "config/values.hpp"

namespace epsim {

void declare(Settings& settings, PerPrecision<PartFormats>& exceptions) {
  declare_by_precision(settings, exceptions, values::record<PartFormats>(),
                       "The parts that differ when `weights` is this format.");
}

Value<Precision> precision_value() {
  std::vector<std::pair<std::string, Precision>> names;
  names.reserve(number_formats.size());
  for (const NumberFormat& format : number_formats)
    names.emplace_back(format.name, static_cast<Precision>(names.size()));
  return values::choice(names);
}

MatrixFormat WeightFormats::of(WeightPart part) const {
  if (part == WeightPart::unquantised) return Precision::bf16;
  const PartFormats& differing = exceptions[static_cast<std::size_t>(weights)];
  const auto index = static_cast<std::size_t>(part);
  MatrixFormat format =
      differing.parts[index].value_or(part == WeightPart::head ? Precision::bf16 : weights);
  if (format.weights == weights) format.activations = activations.value_or(format.activations);
  // Tensor cores take no activations that are narrower than the weights.
  if (element_size(format.activations) < element_size(format.weights))
    format.activations = format.weights;
  format.has_tensor_scales = format.weights == Precision::fp8 && fp8_tensor_scales;
  if (format.weights == Precision::int4) {
    const Bytes half_byte = element_size(Precision::int4);
    format.weight_size =
        half_byte + (bf16_size + (int4_zero_points ? half_byte : Bytes{})) / int4_group;
  }
  if (const std::optional<double> mean = differing.weight_bytes[index])
    format.weight_size = {*mean};
  return format;
}

void declare(Settings& settings, PartFormats& formats) {
  Settings sizes;
  for (std::size_t part = 0; part < formats.parts.size(); ++part) {
    sizes.add(weight_part_names[part], formats.weight_bytes[part],
              values::or_word("auto", values::number(0.1, 4)), "Bytes, with scales.");
    settings.add(weight_part_names[part], formats.parts[part],
                 values::or_word("same", precision_value()), "The format of these matrices.");
  }
  settings.add_section("weight_bytes", sizes,
                       "The mean size of a weight, in a part whose layers differ in their format.");
  settings.add("kv_cache", formats.kv_cache, precision_value(),
               "The format of the KV cache that the checkpoint asks for.");
}

void declare(Settings& settings, WeightFormats& formats) {
  settings.add("weights", formats.weights, precision_value(),
               "The format of projections and experts. Embeddings and gates are always BF16.");
  settings.add("activations", formats.activations, values::or_word("auto", precision_value()),
               "The format of the activations; auto is the usual one for `weights`.");
  settings.add("formats", formats.exceptions, values::record<PerPrecision<PartFormats>>(),
               "For each value of `weights`, the parts that a checkpoint keeps in another format.");
  settings.add("fp8_scales", formats.fp8_tensor_scales,
               values::choice<bool>({{"block", false}, {"tensor", true}}),
               "Whether FP8 weights have a scale for each 128 x 128 block, or for each matrix.");
  settings.add("int4_group", formats.int4_group, values::integer(1, 1 << 20),
               "INT4 weights that share a scale.");
  settings.add("int4_zero_points", formats.int4_zero_points, values::boolean(),
               "Whether each such group also has a zero point.");
}

}  // namespace epsim
