// The inputs of a training program, and how it is held against its twin (rules X1 to X3).
#include "cases/core/random.h"
#include "cases/suites/train/train.h"

namespace rankdiff {
namespace {

// Weights and data are windows on these. The count is prime, so that windows do not line up with shapes.
constexpr std::int64_t kNumbers = 31;
constexpr double kDivideFactor = 8;
constexpr double kMaxNorm = 0x1p-3;
constexpr double kMaxValue = 0x1p-6;
constexpr double kUnreachedNorm = 0x1p40;  // scaling by a norm would not be exact

// They depend on the seed alone, so that a case keeps its values while it is shrunk.
Tensor numbers_of(const Case& c) {
  Random random(stable_hash("train/" + c["seed"]));
  const DType dtype = c.flag("mixed") ? DType::f32 : DType::f64;
  Tensor numbers{dtype, {kNumbers}, {}};
  while (std::ssize(numbers.elements) < kNumbers) {
    const double size = c.flag("mixed") ? 1 : static_cast<double>(4 + random.below(29)) / 64;
    const Bits bits = encode(dtype, random.one_in(2) ? size : -size);
    if (c.flag("mixed") || std::ranges::count(numbers.elements, bits) == 0) numbers.elements.push_back(bits);
  }
  return numbers;
}

// X2: each gradient is the sum of at most two terms, and everything else is done as the twin does it.
bool has_one_order(const Case& c) {
  static const Condition condition = parse_condition(
      "dp<=2 style=none schedule=none accumulate=1 sharing=none flow=single clip=none optimizer!=adam "
      "compile=none variant=0 context=0 model!=experts head!=sparse sync!=joint resume!=upgraded");
  return c.flag("mixed") || holds(condition, c.traits());
}

// Of a sequence. Context parallelism deals two pieces of it to each rank.
int length_of(const Case& c) {
  if (c.flag("context")) return 2 * c.integer("dp");
  return c.flag("mixed") ? 2 : std::max(c.integer("tp"), 2) + c.integer("width") % 2;
}

}  // namespace

Plan plan_train(const Case& c, const Conventions& conventions) {
  Plan plan{std::vector<std::vector<Buffer>>(c.world())};
  const Tensor numbers = numbers_of(c);
  for (int rank = 0; rank < c.world(); ++rank)
    plan.buffers[rank].push_back({"numbers", lay_out(numbers, Layout::contiguous, rank)});

  const int width = c.integer("width");
  const double divisor = c["divide"].starts_with("factor") ? kDivideFactor : c.integer("dp");
  const double by_hook = c["wrapper"] == "fully_shard" && c.flag("hook") ? 2 : 1;
  plan.arguments = {
      {"stages", stage_count(c)},
      {"length", length_of(c)},
      {"max_norm", c.flag("mixed") ? kUnreachedNorm : kMaxNorm},
      {"max_value", kMaxValue},
      {"words", 2 * width + width % 2},
      {"divide_factor", kDivideFactor},
      {"loss_weight", by_hook / divisor / (c.flag("scale_grads") ? c.integer("microbatches") : 1)}};

  const int holders = c.integer("dp") * c.integer("tp");
  TwinCheck check{.by_bits = has_one_order(c),
                  .holders = {{"loss", c.integer("tp")},
                              {"output", c.integer("tp")},
                              {"evaluation", c.integer("tp")},
                              {"state", holders},
                              {"scale", c.world()},
                              {"gradient", holders},
                              {"norm", c.world()},
                              {"parameter", holders},
                              {"buffer", holders}},
                  .zero_is_none = {"momentum_buffer", "exp_avg", "exp_avg_sq", "max_exp_avg_sq"},
                  .parts = {c.integer("accumulate"), c.integer("dp"), c.integer("microbatches")}};
  for (const std::string& state : check.zero_is_none)
    check.holders[state] = c["wrapper"] == "zero" ? 1 : holders;
  if (c["wrapper"] == "fsdp1" || c.gives("schedule") || c.flag("reduce_unused"))
    check.zero_is_none.emplace_back("gradient");
  plan.checks.push_back({"observed", "X1", std::move(check)});
  plan.may_refuse_if(!conventions.on_gpu() && c["wrapper"] == "fsdp1" && c.flag("offload"),
                     "B6: FSDP1 offloads only from a GPU");
  plan.may_refuse_if(!conventions.on_gpu() && c["wrapper"] == "fsdp1" && c["init"] == "per_rank",
                     "B6: FSDP1 synchronises a module's state only on a GPU");
  plan.may_refuse_if(!conventions.on_gpu() && c.flag("mixed") && c["divide"] == "factor",
                     "B6: a divide factor may need NCCL's PreMulSum");
  plan.may_refuse_if(!conventions.on_gpu() && c["checkpoint"] == "async" && c["store"] == "cached",
                     "B6: a cached state is staged in pinned memory, which needs a GPU");
  plan.may_refuse_if(c.gives("compile") && contains({"zero_bubble", "zbv", "dualpipev"}, c["schedule"]),
                     "B7: a zero-bubble schedule does not take compiled stages");
  // What a process has compiled or run before can change how torch.compile fares.
  plan.steps = {Step::twin, c.gives("compile") ? Step::on_new_ranks : Step::on_live_ranks};
  if (c["resume"] == "upgraded") plan.steps.insert(plan.steps.begin() + 1, Step::on_earlier_build);
  plan.slowness = c["compile"] == "inductor" ? 10 : c.gives("compile") || c["store"] == "process" ? 3 : 1;
  if (contains({"safetensors", "consolidated"}, c["store"])) plan.extra = "safetensors";
  return plan;
}

}  // namespace rankdiff
