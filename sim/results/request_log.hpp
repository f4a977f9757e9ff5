#pragma once

#include "core/files.hpp"
#include "instance/observer.hpp"
#include "io/output_file.hpp"
#include "scenario/deployment.hpp"

namespace epsim {

/// Streams a CSV row for each request as it leaves, with its time in each stage.
class RequestLog final : public Observer {
 public:
  RequestLog(const Path& path, const Scenario& scenario, const Deployment& deployment);

  bool wants_requests() const override { return true; }
  void on_request(std::uint64_t number, const RequestRecord& request) override;
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  std::vector<std::string> class_fields_;
  // By pool, if they are named: its model and name, and its name alone.
  std::vector<std::string> prefill_fields_;
  std::vector<std::string> decode_fields_;
};

}  // namespace epsim
