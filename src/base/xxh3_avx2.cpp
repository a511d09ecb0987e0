// Compiled with -mavx2 on x86-64. It must include no C++ code that other files share.
#include "base/xxh3_kernels.hpp"

namespace cobble {

constinit const Xxh3Kernels avx2_xxh3 = compiled_xxh3;

}  // namespace cobble
