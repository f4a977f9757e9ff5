#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"
#include "fleet/service_settings.hpp"
#include "model/model.hpp"
#include "training/training_settings.hpp"

namespace epsim {

struct NetworkSettings {
  std::optional<double> oversubscription;
};

/// Figures from elsewhere, which a report draws beside the simulated ones.
struct ReferenceSeries {
  enum class Measure { nodes, revenue_per_hour, cost_per_hour, requests_per_s };
  struct Point {
    Moment from;
    double value = 0;
  };

  std::string name;
  Measure measure = Measure::nodes;
  std::vector<Point> points;
};

struct Scenario : ServiceSettings {
  int version = 1;
  std::string name;
  Path model = builtin_path("workloads/models/deepseek-v3.yaml");
  std::optional<Precision> weights;
  std::optional<Precision> activations;
  std::optional<std::string> checkpoint;
  Path platform = builtin_path("platforms/gpus/h800.yaml");
  SoftwareChoice software;  // `read_scenario` gives it a profile
  bool has_default_software = false;
  bool has_several_models = false;
  std::optional<Precision> kv_cache;
  std::optional<StateFormat> state_cache;
  NetworkSettings network;
  double slowdown = 1;
  std::optional<Seconds> audit;
  std::vector<ReferenceSeries> reference;
  std::optional<TrainingSettings> training;

  /// What reading it had to round.
  std::vector<std::string> notes;
  /// As the user wrote it, so that `locating` can give later errors their lines.
  Node source;

  /// Whether one share of all the requests decides if the SLO is met.
  bool has_one_objective() const {
    return classes.rules.empty() && slo.percentiles.empty() && !has_several_models;
  }
  bool only_trains() const { return training && !workload.is_given(); }
};

void declare(Settings& settings, NetworkSettings& network);
void declare(Settings& settings, ReferenceSeries::Point& point);
void declare(Settings& settings, ReferenceSeries& series);
void declare(Settings& settings, Scenario& scenario);

inline constexpr const char* scenario_folder = "scenarios";

/// A scenario file or built-in name, laid over its `base` if it has one, with "KEY=VALUE"
/// overrides.
Node load_scenario_source(const std::string& name, const std::vector<std::string>& overrides = {});
Scenario read_scenario(Node source);
Scenario load_scenario(const std::string& name, const std::vector<std::string>& overrides = {});

/// Every setting with its value, as YAML that loads from any folder.
std::string scenario_yaml(const Scenario& scenario);
/// Every key that a scenario file can have.
SettingInfo describe_scenario();

}  // namespace epsim
