// Where CASTER touches the course. Metres, in base_link unless said otherwise.
//
// From the side, the robot is three links between four axles. Each link has two tracks and a
// belly, all of one shape: the points within a radius of the link, for some width across it.
// physics.py defines the dimensions in capitals that are not defined here.
#pragma once

#include <algorithm>
#include <vector>

#include "vectors.hpp"

constexpr float HALF_LANE = COLUMNS * POST / 2, TRACK_Y = (WIDTH - TRACK_WIDTH) / 2;
constexpr float BELLY_RADIUS = WHEEL - CLEARANCE, BELLY_HALF = 0.15f;  // It ends inside the tracks.
constexpr float BELLY_TRIM = 0.018f;  // Its rounded ends are drawn in, to match the square ones.
constexpr float ROUNDING = 0.003f;    // Of every edge, so that each contact has one normal.
constexpr float MARGIN = 0.018f;      // Gaps under this are contacts to be.
constexpr float SLACK = 0.03f;  // How far the robot may move before the edges are listed anew.

// MuJoCo's qpos and qvel, except that the linear velocity is in base_link.
struct State {
  Vec at;
  float w;
  Vec turn;
  float hinge, speed[7];
};

struct Touch {
  int id;  // The same from step to step.
  Vec at, normal;
  float gap, friction;
  bool rear;
  Vec belt;  // The surface's own velocity.
};

class Contacts {
 public:
  Vec axes[3];  // base_link's, in the lane
  Vec axles[4], links[3];
  float lengths[3], tracks[2];  // The left and the right track's speed
  float moved = 1;              // Since the edges were listed
  std::vector<Touch> touches;

  Contacts(const float* heights, const State& state) : heights(heights), state(state) { follow(); }

  template <class V>
  V inward(V v) const {
    return {dot(axes[0], v), dot(axes[1], v), dot(axes[2], v)};
  }
  Vec outward(Vec v) const { return axes[0] * v.x + axes[1] * v.y + axes[2] * v.z; }

  // Take up a change of the state.
  void follow() {
    float w = state.w, x = state.turn.x, y = state.turn.y, z = state.turn.z;
    axes[0] = {1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)};
    axes[1] = {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)};
    axes[2] = {2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)};
    axles[0] = {TAIL_X * std::cos(state.hinge), 0, WHEEL - TAIL_X * std::sin(state.hinge)};
    axles[1] = {0, 0, WHEEL}, axles[2] = {KNEE_X, 0, WHEEL}, axles[3] = {NOSE_X, 0, NOSE_Z};
    for (int i = 0; i < 3; i++) {
      lengths[i] = norm(axles[i + 1] - axles[i]);
      links[i] = (axles[i + 1] - axles[i]) * (1 / lengths[i]);
    }
  }

  void find() {
    touches.clear();
    if (moved > SLACK) list_edges();
    touch_edges();
    touch_faces();
  }

 private:
  // Eight edges of posts, in the lane, each with a part of the robot that is near it.
  struct Pairs {
    Vecs start, span;
    Eight link, side;  // The side is 1 for the left track, -1 for the right and 0 for the belly.
    int id[8];
  };
  struct Nearest {
    Vecs at, normal;
    Eight gap, beyond;  // How far past the link's ends, negative towards the tail
  };

  const float* heights;
  const State& state;
  std::vector<Pairs> pairs, candidates;
  int paired = 0;

  // The walls count as very tall posts.
  float height(int row, int column) const {
    if (column < 0 || column >= COLUMNS) return 9;
    return row < 0 || row >= ROWS ? 0 : heights[row * COLUMNS + column];
  }
  static Vec foot(int row, int column) {
    return {(row + 0.5f) * POST, (column + 0.5f) * POST - HALF_LANE, 0};
  }
  Vec rim_velocity(Vec spoke, int side) const {
    return Vec{spoke.z, 0, -spoke.x} * (tracks[side < 0] / WHEEL);
  }

  // The distance to a convex part is convex along an edge, so bisection finds its least.
  Nearest nearest(const Pairs& p) const {
    const Eight zero{};
    auto pick = [&](float a, float b, float c) {
      return p.link == 0 ? all(a) : p.link == 1 ? all(b) : all(c);
    };
    auto belly = p.side == 0;
    Eight radius = belly ? all(BELLY_RADIUS) : all(WHEEL), trim = belly ? all(BELLY_TRIM) : zero;
    Eight half = belly ? all(BELLY_HALF) : all(TRACK_WIDTH / 2), first = trim * pick(1, 0, 0);
    Eight last = pick(lengths[0], lengths[1], lengths[2]) - trim * pick(0, 0, 1);
    Eight cos = pick(links[0].x, links[1].x, links[2].x);
    Eight sin = pick(links[0].z, links[1].z, links[2].z);
    auto turned = [&](Vecs v, Eight by) {
      return Vecs{v.x * cos + v.z * by, v.y, v.z * cos - v.x * by};
    };
    Vecs axle{pick(axles[0].x, axles[1].x, axles[2].x), p.side * TRACK_Y,
              pick(axles[0].z, axles[1].z, axles[2].z)};
    Vecs start = inward(p.start - all(state.at)), span = inward(p.span);
    Vecs from = turned(start - axle, sin), along = turned(span, sin), away;

    Eight share = all(0.5f), out, aside, beyond;
    for (float stride = 0.25f;; stride /= 2) {
      Vecs point = from + along * share;
      beyond = point.x < first ? point.x - first : point.x > last ? point.x - last : zero;
      Eight distance = root(beyond * beyond + point.z * point.z + 1e-12f);
      out = distance - radius + ROUNDING;
      aside = (point.y < 0 ? -point.y : point.y) - half + ROUNDING;
      Eight radial = out > 0 ? out : out > aside ? all(1e-5f) : zero;
      Eight lateral = aside > 0 ? aside : out > aside ? zero : all(1e-5f);
      away = {radial * beyond, (point.y < 0 ? -lateral : lateral) * distance, radial * point.z};
      if (stride < 0.001f) break;
      share += dot(away, along) < 0 ? all(stride) : all(-stride);
    }
    Eight gap = out > 0 && aside > 0 ? root(out * out + aside * aside) : out > aside ? out : aside;
    away = away * (1 / root(dot(away, away) + 1e-30f));
    // Between an edge's ends, the normal is square to it.
    away = away -
           along * (share > 0.003f && share < 0.997f ? dot(away, along) / dot(along, along) : zero);
    Vecs normal = away * (-1 / root(dot(away, away) + 1e-12f));
    return {start + span * share, turned(normal, -sin), gap - ROUNDING, beyond};
  }

  void add(std::vector<Pairs>& list, Vec start, Vec span, int link, int side, int id) {
    int i = paired++ % 8;
    if (i == 0) list.emplace_back();
    Pairs& p = list.back();
    put(p.start, i, start), put(p.span, i, span);
    p.link[i] = link, p.side[i] = side, p.id[i] = id;
  }

  // Pair an edge with each part whose bounding box it comes near.
  void consider(Vec start, Vec span, int id) {
    Vec middle = inward(start + span * 0.5f - state.at), half = inward(span * 0.5f);
    for (int link = 0; link < 3; link++) {
      Vec offset = middle - axles[link], way = links[link], up{-way.z, 0, way.x};
      float reach = lengths[link] / 2;
      float least = std::max(std::abs(dot(offset, way) - reach) - reach - std::abs(dot(half, way)),
                             std::abs(dot(offset, up)) - std::abs(dot(half, up)));
      for (int side : {-1, 0, 1}) {
        float aside = std::abs(middle.y - side * TRACK_Y) - std::abs(half.y);
        float gap = side ? std::max(least - WHEEL, aside - TRACK_WIDTH / 2)
                         : std::max(least - BELLY_RADIUS, aside - BELLY_HALF);
        if (gap < MARGIN + SLACK)
          add(candidates, start, span, link, side, id * 9 + link * 3 + side + 1);
      }
    }
  }

  // Only an edge that stands proud of its neighbours can be touched.
  void consider_post(int row, int column) {
    float tall = height(row, column);
    Vec top = foot(row, column) + Vec{0, 0, tall}, seen = inward(top - state.at);
    bool wide = std::abs(seen.y) > 0.35f + std::max(seen.z, 0.f) * std::abs(axes[1].z);
    if (wide || seen.z < std::min(axles[0].z - WHEEL, 0.f) - POST) return;
    int id = (row * COLUMNS + column) * 8;
    for (int i : {-1, 1}) {
      if (height(row + i, column) < tall)
        consider(top + Vec{i * POST / 2, -POST / 2, 0}, {0, POST, 0}, id + (i > 0));
      if (height(row, column + i) < tall)
        consider(top + Vec{-POST / 2, i * POST / 2, 0}, {POST, 0, 0}, id + 2 + (i > 0));
      for (int j : {-1, 1}) {
        float drop = std::max(height(row + i, column), height(row, column + j)) - tall;
        if (drop < 0)
          consider(top + Vec{i * POST / 2, j * POST / 2, 0}, {0, 0, drop},
                   id + 4 + (i > 0) + 2 * (j > 0));
      }
    }
  }

  void list_edges() {
    candidates.clear(), pairs.clear(), paired = 0, moved = 0;
    int first = std::floor((state.at.x - 0.48f) / POST),
        last = std::floor((state.at.x + 0.48f) / POST);
    for (int row = std::max(first, 0); row <= std::min(last, ROWS - 1); row++)
      for (int column = 0; column < COLUMNS; column++) consider_post(row, column);
    int left = paired;
    paired = 0;
    for (const Pairs& p : candidates) {
      Eight gap = nearest(p).gap;
      for (int i = 0; i < 8 && left-- > 0; i++)
        if (gap[i] < MARGIN + SLACK)
          add(pairs, one_of(p.start, i), one_of(p.span, i), p.link[i], p.side[i], p.id[i]);
    }
  }

  // A corner is met by three edges, and an axle by two links, but each is one contact.
  void touch(const Touch& next) {
    for (const Touch& known : touches) {
      Vec apart = known.at - next.at;
      bool same = dot(apart, apart) < 1.5e-4f && dot(known.normal, next.normal) > 0.95f;
      if (same && next.gap > known.gap - 0.001f) return;
    }
    touches.push_back(next);
  }

  void touch_edges() {
    int left = paired;
    for (const Pairs& p : pairs) {
      Nearest near = nearest(p);
      for (int i = 0; i < 8 && left-- > 0; i++) {
        if (near.gap[i] >= MARGIN) continue;
        int link = p.link[i], side = p.side[i];
        Vec at = one_of(near.at, i), belt{};
        if (side && near.beyond[i] == 0)
          belt = links[link] * -tracks[side < 0];
        else if (side)
          belt = rim_velocity(at - axles[link + (near.beyond[i] > 0)], side);
        float friction = side ? TRACK_FRICTION : BELLY_FRICTION;
        touch({p.id[i], at, one_of(near.normal, i), near.gap[i], friction, link == 0, belt});
      }
    }
  }

  // A flat face, of the floor, a post or a wall, meets a wheel's rim first.
  void touch_faces() {
    int id = 0;
    for (Vec facing : {Vec{0, 0, 1}, {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}}) {
      Vec normal = inward(facing), spoke = unit({normal.x, 0, normal.z}) * -WHEEL;
      float lean = std::clamp(normal.y * 50, -1.f, 1.f) * TRACK_WIDTH / 2;
      for (int wheel = 0; wheel < 8; wheel++) {
        int side = wheel % 2 * 2 - 1;
        Vec at = axles[wheel / 2] + spoke + Vec{0, side * TRACK_Y - lean, 0};
        Vec point = outward(at) + state.at, inside = point - facing * (POST / 2);
        int row = std::floor(inside.x / POST), column = std::floor((inside.y + HALF_LANE) / POST);
        if (!facing.y) column = std::clamp(column, 0, COLUMNS - 1);
        bool wall = column < 0 || column >= COLUMNS;
        float above = point.z - height(row, column);
        float gap = facing.z ? above : dot(point - foot(row, column), facing) - POST / 2;
        bool bare = facing.z || (above < std::min(gap, 0.f) &&
                                 height(row + facing.x, column + facing.y) <= point.z);
        id--;
        if (bare && gap < MARGIN && (wall || gap > -0.015f))
          touch({id, at, normal, gap, wall ? WALL_FRICTION : TRACK_FRICTION, wheel < 2,
                 rim_velocity(spoke, side)});
      }
    }
  }
};
