// Reading what the ranks reported under one name. Everything here throws Wrong if that is not as it must be.
#pragma once

#include "harness/judge/diagnosis.h"
#include "harness/judge/reply.h"

namespace rankdiff {

// Ends one check at its first problem.
struct Wrong {
  std::string kind;
  std::string text;
  std::optional<Discrepancy> discrepancy;
  Strings diagnoses;  // of a wrong value that is not a tensor
};

class Reported {
 public:
  Reported(const std::string& name, const std::vector<Reply>& replies) : name_(name), replies_(replies) {}

  [[nodiscard]] const Value& value(int rank) const;
  [[nodiscard]] Tensor local(int rank, bool distributed) const;
  [[nodiscard]] std::string on(int rank) const;  // "output on rank 1"

 protected:
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Reply>& replies() const { return replies_; }

 private:
  const std::string& name_;
  const std::vector<Reply>& replies_;
};

std::string spell_bits(DType dtype, Bits bits);                      // "1.5 (0x3fc00000)"
std::string spell_index(const Shape& shape, std::int64_t position);  // "[1, 0]"

void require_form(const std::string& where, const Tensor& actual, DType dtype, const Shape& shape);
void require_equal(const std::string& where, const Tensor& actual, const Expected& expected,
                   const std::optional<View>& view = {});

}  // namespace rankdiff
