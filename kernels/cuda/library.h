// Functions of a shared library that is loaded at run time, and stays loaded.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace rankdiff::cuda {

// The machine or the library has no such thing, as opposed to having it and failing.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void* open_library(const std::string& name) {
  void* library = ::dlopen(name.c_str(), RTLD_NOW);
  if (library == nullptr) throw Unavailable(::dlerror());
  return library;
}

// Whether the library, or one that it has loaded, is the test double of ci/gpu-rehearsal.
inline bool is_stand_in(void* library) { return ::dlsym(library, "rankdiffStandIn") != nullptr; }

// Older libraries lack some functions, so only a call complains of it.
template <typename Result, typename... Arguments>
class Function {
 public:
  using Pointer = Result (*)(Arguments...);

  Function(void* library, const char* name)
      : name_(name), pointer_(reinterpret_cast<Pointer>(::dlsym(library, name))) {}

  [[nodiscard]] const char* name() const { return name_; }
  explicit operator bool() const { return pointer_ != nullptr; }

  Result operator()(Arguments... arguments) const {
    if (pointer_ == nullptr) throw Unavailable(std::string("the library has no ") + name_);
    return pointer_(arguments...);
  }

 private:
  const char* name_;
  Pointer pointer_;
};

}  // namespace rankdiff::cuda
