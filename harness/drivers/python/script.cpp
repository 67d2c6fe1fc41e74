// Hands a plan's inputs and checks to script/rankdiff_write_scripts.py, which joins them with the program.
#include <cmath>
#include <future>
#include <nlohmann/json.hpp>
#include <span>

#include "cases/core/inputs.h"
#include "cases/core/notation.h"
#include "harness/drivers/interpreter.h"
#include "harness/drivers/python/python.h"
#include "matrix/os/process.h"

namespace rankdiff {

Files script_writer_files();

namespace {

using nlohmann::json;

json real_json(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

// As Python's `tolist` gives them, but for truth values, which are read as their bytes.
json elements_json(const Tensor& tensor) {
  json items = json::array();
  for (const Bits bits : tensor.elements) {
    if (tensor.dtype == DType::c64) {
      items.push_back(json::array({real_json(decode(DType::f32, real_part(bits))),
                                   real_json(decode(DType::f32, imaginary_part(bits)))}));
    } else if (tensor.dtype == DType::boolean) {
      items.push_back(bits);
    } else {
      items.push_back(is_integral(tensor.dtype) ? json::parse(spell_element(tensor.dtype, bits))
                                                : real_json(decode(tensor.dtype, bits)));
    }
  }
  return items;
}

json legal_json(const Expected& expected) {
  const Tensor& first = expected.alternatives.at(0);
  json lists = json::array();
  for (const Tensor& legal : expected.alternatives) lists.push_back(elements_json(legal));
  if (expected.unsure) {
    json& open = lists.emplace_back(elements_json(first));
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (std::isnan(decode(expected.unsure->dtype, expected.unsure->elements[i]))) open[i] = nullptr;
    }
  }
  return {{"dtype", python_dtype_name(first.dtype)},
          {"shape", first.shape},
          {"lists", lists},
          {"signed_zero", expected.signed_zero}};
}

json buffers_json(const Driver& driver, const std::vector<Buffer>& buffers) {
  json all = json::array();
  for (const auto& [name, view, writable, placements] : buffers) {
    all.push_back({{"name", name},
                   {"dtype", python_dtype_name(view.dtype)},
                   {"shape", view.shape},
                   {"strides", view.strides},
                   {"offset", view.offset},
                   {"is_plain", is_plain(view)},
                   {"writable", writable},
                   {"elements", elements_json(read(view).value_or(Tensor{}))},
                   {"storage", driver.api == Api::paddle ? spell_bytes(view.storage) : ""}});
  }
  return all;
}

// The checks of one name and kind are told together, with a value for each rank.
class ScriptChecks {
 public:
  ScriptChecks(const ScriptRequest& request, bool with_labels) : with_labels_(with_labels) {
    for (const Check& check : request.plan.checks) {
      if (!request.needs(check)) continue;
      name_ = check.name;
      std::visit(*this, check.what);
    }
  }

  json all = json::array();

  void operator()(const LocalCheck& check) { on("local", check.rank) = legal_json(check.value); }
  void operator()(const FactCheck& check) { on("fact", check.rank) = check.value; }
  void operator()(const UserCheck& /*check*/) {}

  void operator()(const TwinCheck& check) {
    entry("twin").update({{"bound", check.by_bits ? 0 : check.bound},
                          {"least_scale", check.least_scale},
                          {"zero_is_none", check.zero_is_none},
                          {"of_calls", check.of_calls}});
  }

  void operator()(const AgreementCheck& check) {
    for (const int rank : check.ranks) on("agreement", rank) = check.ranks[0];
  }

  void operator()(const LabelCheck& check) {
    const DistTensor& value = check.value;
    labels(value.shape, value.placements, std::vector<bool>(value.placements.size()));
    for (int rank = 0; rank < value.mesh.size(); ++rank)
      (*this)(LocalCheck{rank, {{value.locals[rank]}, check.signed_zero}});
  }

  void operator()(const LogicalCheck& check) {
    const Shape& shape = check.value.alternatives.at(0).shape;
    if (!check.plain) labels(shape, check.placements, check.open);
    const bool is_open = std::ranges::count(check.open, true) > 0;
    if (is_open || has_partial(check.placements)) {
      Expected value = check.value;
      value.signed_zero = false;  // the script adds the terms in its own way
      entry("logical").update({{"mesh", check.mesh.shape},
                               {"mesh_ranks", check.mesh.ranks},
                               {"placements", is_open && !check.plain ? "" : spell(check.placements)},
                               {"value", legal_json(value)}});
      return;
    }
    std::vector<Region> regions;
    for (int rank = 0; rank < check.mesh.size(); ++rank) {
      regions.push_back(region_of(shape, check.mesh, check.placements, rank));
      (*this)(LocalCheck{rank, part_of(check.value, regions.back())});
    }
    for (int rank = 0; rank < check.mesh.size() && check.value.alternatives.size() > 1; ++rank)
      on("agreement", rank) = std::ranges::find(regions, regions[rank]) - regions.begin();
  }

 private:
  json& entry(const char* kind) {
    for (json& known : all) {
      if (known["name"] == name_ && known["kind"] == kind) return known;
    }
    return all.emplace_back(json{{"name", name_}, {"kind", kind}});
  }

  json& on(const char* kind, int rank) { return entry(kind)["ranks"][std::to_string(rank)]; }

  void labels(const Shape& shape, const Placements& placements, const std::vector<bool>& open) {
    if (!with_labels_) return;
    Strings texts = split(spell(with_positive_dims(placements, shape.size())), ',');
    for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = open.at(i) ? "" : texts[i];
    entry("labels").update({{"shape", shape}, {"placements", texts}});
  }

  bool with_labels_;
  std::string name_;
};

json refusals_json(const ScriptRequest& request) {
  const auto one = [](const AllowedRefusal& refusal, int code) {
    return json{{"reason", refusal.reason},
                {"after", refusal.after},
                {"includes_lookup_errors", refusal.includes_lookup_errors},
                {"code", code}};
  };
  if (!request.plan.must_refuse.empty()) return json::array({one({request.plan.must_refuse}, 0)});
  const std::vector<AllowedRefusal>& allowed = request.plan.allowed_refusals;
  if (allowed.empty() || allowed[0].declared || request.must_answer()) return json::array();
  // The widest stands for all.
  return json::array({one(std::ranges::min(allowed, {},
                                           [](const AllowedRefusal& refusal) {
                                             return std::pair(!refusal.after.empty(),
                                                              !refusal.includes_lookup_errors);
                                           }),
                          2)});
}

// For a program that tells refusals itself: which exceptions its script takes for one.
const char* declared_refusals(const ScriptRequest& request) {
  const std::optional<Result>& shown = request.failure;
  if (request.only_the_call || request.must_answer()) return "none";
  if (shown && shown->status == Status::mismatch) return mentions(shown->detail, " raised:") ? "none" : "any";
  return shown && mentions(shown->symptom, "on some ranks only") ? "none" : "some";
}

json request_json(const Driver& driver, const ScriptRequest& request) {
  const Plan& plan = request.plan;
  json c = case_json({request.c, request.conventions, plan.arguments});
  c.update({{"world", request.c.world()},
            {"device", request.conventions.on_gpu() ? "cuda" : "cpu"},
            {"seconds", request.seconds() * plan.slowness},
            {"in_script", true},
            {"must_refuse", !plan.must_refuse.empty()},
            {"refusals", declared_refusals(request)},
            {"code_if_absent", request.must_answer() ? 1 : 2}});
  json buffers = json::array();
  for (const std::vector<Buffer>& own : plan.buffers) buffers.push_back(buffers_json(driver, own));
  json preloads = json::array();
  for (const std::string& preload : request.preloads) {
    const std::string target = target_of_preload(preload);  // a file's name is bytes, which need not be text
    preloads.push_back({{"target", spell_bytes(target)},
                        {"function", target == preload ? "" : preload.substr(target.size() + 1)}});
  }
  const std::optional<Result>& shown = request.failure;
  return {{"program", request.c.suite().name},
          {"case", c},
          {"title", one_line(request.title)},
          {"preloads", preloads},
          {"period", kPeriod},
          {"buffers", buffers},
          {"checks", ScriptChecks(request, !shown || !shown->symptom.starts_with("wrong values")).all},
          {"checks_values", !shown || shown->status == Status::mismatch},
          {"checks_early", !shown || mentions(shown->detail, " raised:")},
          {"watches_memory", !plan.buffers.back().empty() && (!shown || mentions(shown->detail, "M1: "))},
          {"refusals", refusals_json(request)},
          {"tells_refusals", !shown || shown->status == Status::error},
          {"crosses_builds", plan.crosses_builds()},
          {"only_the_call", request.only_the_call}};
}

std::vector<Script> written_by(const std::string& python, const Driver& driver,
                               std::span<const ScriptRequest> requests) {
  json work = {{"framework", driver.driver}, {"files", driver.files()}, {"requests", json::array()}};
  work["files"].update(script_writer_files());
  for (const ScriptRequest& request : requests) work["requests"].push_back(request_json(driver, request));

  const TemporaryFolder folder;
  const fs::path file = folder.path() / "work.json";
  write_files(folder.path(), script_writer_files());
  write_file(file, work.dump(-1, ' ', false, json::error_handler_t::replace));
  run_despite_interrupts(
      {python, "-I", "-S", "-B", (folder.path() / "rankdiff_write_scripts.py").string(), file.string()},
      "writing scripts with " + python, std::chrono::minutes(30));
  std::vector<Script> scripts;
  for (const json& answer : json::parse(read_file(file)))
    scripts.push_back({answer.value("text", ""), answer.value("error", "")});
  return scripts;
}

}  // namespace

std::vector<Script> python_scripts(const Driver& driver, const std::vector<ScriptRequest>& requests,
                                   const std::string& python) {
  constexpr std::size_t kWorthAProcess = 8;
  if (python.find('/') == std::string::npos && !find_program(python))
    throw RunError("a script is made from the program's source, which needs python3 on PATH");
  const std::size_t each = std::max(requests.size() / usable_cores() + 1, kWorthAProcess);
  std::vector<std::future<std::vector<Script>>> parts;
  for (std::size_t first = 0; first < requests.size(); first += each) {
    const auto some = std::span(requests).subspan(first, std::min(each, requests.size() - first));
    parts.push_back(std::async(std::launch::async, [&, some] { return written_by(python, driver, some); }));
  }
  std::vector<Script> scripts;
  for (auto& part : parts) std::ranges::move(part.get(), std::back_inserter(scripts));
  return scripts;
}

}  // namespace rankdiff
