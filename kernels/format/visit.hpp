#pragma once

#include <stdexcept>

#include "thermite/tensor.hpp"

namespace thermite::kernels {

// Calls visit.operator()<type>().
template <typename Visitor>
void visit_quantised(Type type, Visitor visit) {
  switch (type) {
    case Type::q8_0:
      return visit.template operator()<Type::q8_0>();
    case Type::q4_0:
      return visit.template operator()<Type::q4_0>();
    case Type::q3_k:
      return visit.template operator()<Type::q3_k>();
    case Type::q4_k:
      return visit.template operator()<Type::q4_k>();
    case Type::q5_k:
      return visit.template operator()<Type::q5_k>();
    case Type::q6_k:
      return visit.template operator()<Type::q6_k>();
    case Type::f32:
    case Type::f16:
      throw std::logic_error("this type is not quantised");
  }
}

}  // namespace thermite::kernels
