// Vectors in space, singly and eight at a time.
#pragma once

#include <cmath>

// The compiler does arithmetic on all eight in one instruction.
typedef float Eight __attribute__((vector_size(32)));

template <class T>
struct Triple {
  T x, y, z;
  Triple operator+(Triple other) const { return {x + other.x, y + other.y, z + other.z}; }
  Triple operator-(Triple other) const { return {x - other.x, y - other.y, z - other.z}; }
  Triple operator*(T factor) const { return {x * factor, y * factor, z * factor}; }
};
using Vec = Triple<float>;
using Vecs = Triple<Eight>;

template <class A, class B>
auto dot(Triple<A> a, Triple<B> b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

inline Vec cross(Vec a, Vec b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline float norm(Vec a) { return std::sqrt(dot(a, a)); }
inline Vec unit(Vec a) { return a * (1 / (norm(a) + 1e-9f)); }

inline Eight all(float value) { return Eight{} + value; }
inline Vecs all(Vec a) { return {all(a.x), all(a.y), all(a.z)}; }
inline Vec one_of(const Vecs& v, int i) { return {v.x[i], v.y[i], v.z[i]}; }
inline void put(Vecs& v, int i, Vec a) { v.x[i] = a.x, v.y[i] = a.y, v.z[i] = a.z; }

inline Eight root(Eight v) {
  for (int i = 0; i < 8; i++) v[i] = std::sqrt(v[i]);
  return v;
}
inline float dot(Eight a, Eight b) {
  Eight v = a * b;
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}
