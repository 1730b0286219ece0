// Arrays, tensors and values whose element type is chosen at run time.
#include "support/support.hpp"

using namespace cutejit;

namespace {

constexpr int type_count = 19;
constexpr int portable_types = 16;  ///< Only Blackwell converts the others.

ElementType nth_type(int n) { return static_cast<ElementType>(n); }

/// The graph of a kernel that stores what `compute` makes of one element of each type.
template <class A, class B, class Compute>
std::string graph_of(const Compute& compute) {
  const auto f = jit([&](Tensor<A> a, Tensor<B> b, Tensor<double> out) {
    launch({}, [&] {
      const Value<A> x = a(0);
      const Value<B> y = b(0);
      compute(x, y, [&](const auto& result) {
        const AnyValue erased = result;
        out(static_cast<int>(erased.type())) = cast<double>(erased);
      });
    });
  });
  return compile(f, {DryRun}, describe<A>({1}), describe<B>({1}), describe<double>({type_count})).key();
}

const auto operations = [](const auto& x, const auto& y, const auto& keep) {
  keep(x + y);
  keep(x - 1);
  keep(2 * y);
  keep(x / y);
  keep(-x);
  keep(x < y);
  keep(x >= y);
  keep(y != x);
  keep(min(x, y));
  keep(max(y, 3));
  keep(select(x > y, x, y));
};

template <class A, class B>
void check_like_typed() {
  CAPTURE(to_string(element_type_of<A>), to_string(element_type_of<B>));
  CHECK(graph_of<A, B>(operations) == graph_of<A, B>([](const auto& x, const auto& y, const auto& keep) {
          operations(AnyValue{x}, AnyValue{y}, keep);
        }));
}

}  // namespace

TEST_CASE("an AnyValue records the graph that a typed value does") {
  check_like_typed<std::int8_t, std::int8_t>();
  check_like_typed<int, std::uint32_t>();
  check_like_typed<std::uint16_t, std::int64_t>();
  check_like_typed<half_t, half_t>();
  check_like_typed<bfloat16_t, float>();
  check_like_typed<std::uint64_t, double>();
}

TEST_CASE("each ElementType names its C++ type") {
  for (int n = 0; n < type_count; ++n) {
    visit_typed(nth_type(n), [&]<class T>(T /*zero*/) {
      CHECK(element_type_of<T> == nth_type(n));
      CHECK(element_bytes(nth_type(n)) == sizeof(T));
      CHECK(is_floating_point(nth_type(n)) == !std::integral<T>);
    });
  }
  CHECK(element_type_of<std::uint16_t> == ElementType::UInt16);
  CHECK(element_type_of<bfloat16_t> == ElementType::BFloat16);
  CHECK(to_string(ElementType::Float8E5M2) == "e5m2");
  CHECK_THAT(error_of<ArgumentError>([] { zeros(nth_type(type_count), {1}); }), Says("19 is not an ElementType"));
}

TEST_CASE("one function converts between arrays of any two types") {
  const auto convert = jit(
      "convert",
      [](AnyTensor from, AnyTensor to) {
        launch({.block = 32}, [&] {
          const AnyTensor mine = local_tile(to, 2, thread_idx().x);
          for (int i = 0; i < 2; ++i) mine(i) = cast(from(2 * thread_idx().x + i), element_type(to));
        });
      },
      0);
  std::mt19937 random{16};
  const auto small =
      test::tabulate<int>(64, [&](int /*i*/) { return random() % 9; });  // Every type but bool holds these.
  for (int round = 0; round < 10; ++round) {
    const AnyArray first = empty(nth_type(1 + static_cast<int>(random() % (portable_types - 1))), {64});
    const AnyArray second = zeros(nth_type(1 + static_cast<int>(random() % (portable_types - 1))), {64});
    CAPTURE(to_string(first.type()), to_string(second.type()));
    const auto back = zeros<int>({64});
    convert(to_device(small), first);
    convert(first, second);
    convert(second, back);
    CHECK(back.to_host() == small);
  }
}

TEST_CASE("an AnyVar carries across a loop, and an AnyValue parameter takes any number") {
  const auto f = jit([](AnyTensor x, const AnyValue& start, AnyTensor out) {
    launch({}, [&] {
      AnyVar sum{start};
      for (auto i : range(size(x))) sum += x(i);
      out(0) = sum;
      out(1) = visit_typed(sum.get(), [](const auto& typed) { return AnyValue{abs(typed)}; });
      out(2) = abs(sum);
    });
  });
  const auto x = to_device(std::vector<std::int8_t>{-100, -100, -100});
  const auto out = zeros<double>({3});
  f(x, 0.5F, out);
  CHECK(out.to_host() == std::vector{-299.5, 299.5, 299.5});
  f(x, std::int8_t{0}, out);
  CHECK(out.to_host() == std::vector{-44.0, 44.0, 44.0});
  f(x, cast(AnyValue{1000}, ElementType::UInt16), out);
  CHECK(out.to_host() == std::vector{700.0, 700.0, 700.0});
  CHECK_THAT(error_of<TraceError>([&] { f(to_device(std::vector{1.5F}), 1, out); }), Says("cannot become i32"));
}

TEST_CASE("an erased type is restored only as itself, and stays read-only") {
  const std::vector numbers{1, 2, 3};
  const AnyArray writable = to_device(ElementType::Int32, std::as_bytes(std::span{numbers}), {3});
  const AnyArray read_only = writable.as<const int>();
  CHECK(read_only.as<const int>().to_host() == numbers);
  CHECK_THAT(error_of<ArgumentError>([&] { (void)writable.as<float>(); }), Says("holds i32", "taken as f32"));
  CHECK_THAT(error_of<ArgumentError>([&] { (void)read_only.as<int>(); }), Says("read-only"));
  CHECK_THAT(error_of<ArgumentError>([&] { to_device(ElementType::Float64, std::as_bytes(std::span{numbers}), {1}); }),
             Says("12 bytes are not a whole number of elements of f64"));

  const auto store = jit("store", [](AnyTensor x) { launch({}, [&] { x(0) = x(1); }); });
  const auto typed = jit([](AnyTensor x) { launch({}, [&] { as_typed<int>(x)(2) = 9; }); });
  store(writable);
  typed(writable);
  CHECK(writable.as<int>().to_host() == std::vector{2, 2, 9});
  CHECK_THAT(error_of<TraceError>([&] { store(read_only); }), Says("any_type_test.cpp", "read-only"));
  CHECK_THAT(error_of<TraceError>([&] { typed(read_only); }), Says("read-only"));
  CHECK_THAT(error_of<TraceError>([&] { typed(zeros<float>({3})); }), Says("of type f32", "taken as i32"));

  const auto frozen = compile(store, writable);
  CHECK_THAT(error_of<ArgumentError>([&] { frozen(read_only); }), Says("argument 1 of \"store\" is read-only"));
  CHECK_THAT(error_of<ArgumentError>([&] { frozen(zeros<float>({3})); }), Says("is of type f32", "compiled for i32"));
}
