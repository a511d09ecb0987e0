// The logic of the kernels, once. Each file that includes this is compiled for an instruction set
// and describes it in a type of internal linkage. So nothing here may use an inline function or
// template of the standard library: the linker could pick that copy for the whole program.
//
// The description has three vector types (`Doubles`, `Floats`, `Sums`), and:
//   Doubles from_floats(const char*)    Floats from_halves(const char*)
//   Sums add_products(Sums, const char* codes, const std::int16_t* query), for `codes_at_once`
#pragma once

#include "types/pages/kernels.hpp"

namespace cobble::pages {

template <typename Set>
class KernelLogic {
 public:
  static constexpr Kernels kernels(const char* name) {
    return {name, products<F32>, products<F16>, products<Int8>};
  }

 private:
  /// A step reads this much of a vector into separate sums, so that no addition waits for another.
  static constexpr std::size_t step_bytes = 128;
  /// The sums are gathered after this many elements, before one of 32 bits could overflow.
  static constexpr std::size_t block_elements = 2048;
  static constexpr std::size_t cache_line_bytes = 64;

  template <typename Vector>
  static Vector load(const void* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }

  struct F32 {
    using Query = double;
    using Sum = typename Set::Doubles;
    using Total = double;
    static constexpr std::size_t element_bytes = 4;
    static constexpr std::size_t at_once = sizeof(Sum) / sizeof(double);
    static Sum add(Sum sum, const char* elements, const Query* query) {
      return sum + (Set::from_floats(elements) * load<Sum>(query));
    }
  };

  struct F16 {
    using Query = float;
    using Sum = typename Set::Floats;
    using Total = float;
    static constexpr std::size_t element_bytes = 2;
    static constexpr std::size_t at_once = sizeof(Sum) / sizeof(float);
    static Sum add(Sum sum, const char* elements, const Query* query) {
      return sum + (Set::from_halves(elements) * load<Sum>(query));
    }
  };

  struct Int8 {
    using Query = std::int16_t;
    using Sum = typename Set::Sums;
    using Total = std::int64_t;
    static constexpr std::size_t element_bytes = 1;
    static constexpr std::size_t at_once = Set::codes_at_once;
    static Sum add(Sum sum, const char* elements, const Query* query) {
      return Set::add_products(sum, elements, query);
    }
  };

  /// Adds the upper half to the lower until one is left: the same order for any width of register.
  template <std::size_t count, typename Number>
  [[gnu::always_inline]] static Number fold(Number* numbers) {
    if constexpr (count == 1) {
      return numbers[0];
    } else {
#pragma GCC unroll 16
      for (std::size_t index = 0; index < count / 2; ++index) {
        numbers[index] += numbers[index + (count / 2)];
      }
      return fold<count / 2>(numbers);
    }
  }

  template <typename Type>
  static double block_product(const typename Type::Query* query, const char* elements,
                              std::size_t bytes) {
    constexpr std::size_t part_bytes = Type::at_once * Type::element_bytes;
    constexpr std::size_t parts = step_bytes / part_bytes;
    typename Type::Sum sums[parts] = {};
    const auto step = [&](const char* from) __attribute__((always_inline)) {
#pragma GCC unroll 16
      for (std::size_t part = 0; part < parts; ++part) {
        sums[part] = Type::add(sums[part], from + (part * part_bytes), query);
        query += Type::at_once;
      }
    };
    for (; bytes >= step_bytes; bytes -= step_bytes, elements += step_bytes) {
      __builtin_prefetch(elements + prefetch_bytes);
      __builtin_prefetch(elements + prefetch_bytes + cache_line_bytes);
      step(elements);
    }
    if (bytes > 0) {
      char padded[step_bytes] = {};
      __builtin_memcpy(padded, elements, bytes);
      step(padded);
    }

    const auto sum = fold<parts>(sums);
    constexpr std::size_t lanes = sizeof sum / sizeof sum[0];
    typename Type::Total totals[lanes];
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      totals[lane] = sum[lane];
    }
    return static_cast<double>(fold<lanes>(totals));
  }

  template <typename Type>
  static void products(const typename Type::Query* query, const Vectors& vectors, double* out) {
    const char* elements = vectors.elements;
    for (std::size_t index = 0; index < vectors.count; ++index) {
      double product = 0;
      for (std::size_t done = 0; done < vectors.dimensions; done += block_elements) {
        const std::size_t left = vectors.dimensions - done;
        const std::size_t bytes =
            (left < block_elements ? left : block_elements) * Type::element_bytes;
        product += block_product<Type>(query + done, elements, bytes);
        elements += bytes;
      }
      out[index] = product;
    }
  }
};

}  // namespace cobble::pages
