// The library's own way into its public classes, so that their insides are no part of the API.
#pragma once

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// The public classes name this struct as a friend. Each of its functions calls the private member of the same name.
struct Insider {
  // clang-format off
  template <class X> static auto ref(const X& x) -> decltype(x.ref()) { return x.ref(); }
  template <class X> static auto snapshot(const X& x) -> decltype(x.snapshot()) { return x.snapshot(); }
  template <class X> static decltype(auto) address(const X& x) { return x.address(); }
  template <class X> static decltype(auto) inside(const X& x) { return x.inside(); }
  template <class X, class Slice> static auto part(const X& x, const Slice& slice) { return x.part(slice); }
  template <class X, class Call> static void run(const X& x, const Call& call) { x.run(call); }
  template <class X, class... Args> static auto trace(const X& x, const Args&... args) { return x.trace(args...); }
  // clang-format on
};

}  // namespace cutejit::detail
#pragma GCC visibility pop
