// CASTER's motion on a course, by impulses with Coulomb friction. Metres, seconds, radians.
//
// It takes long steps and knows one robot, which makes it far quicker than MuJoCo. The robot is
// slow, so its inertia is taken as constant and Coriolis forces are left out.
#include "contacts.hpp"

constexpr float LONGEST_STEP = 0.056f, SHORTEST_STEP = 0.012f;
constexpr int SWEEPS = 8;
constexpr float RECOVERY = 0.6f;  // The share of an overlap that one step undoes.
// MuJoCo's contacts give a little, and push a sliding body off. These were fitted to its motion.
constexpr float NORMAL_GIVE = 0.008f, FRICTION_GIVE = 0.03f, GLIDE = 0.4f;

// Velocities are solved for in coordinates that make the inertia the identity, so that a
// constraint is one row of eight numbers. `rows` has each of the seven speeds' own.
struct Inertia {
  float rows[8][8], inverse[8][8];
};

struct Order {
  float left, right, seconds, settle, grip;  // The grip is a factor on every friction.
};

struct Tilt {
  float worst, seconds_past;  // As a share of the tipping angle, and the time spent beyond it
};

class Robot {
 public:
  Tilt tilt{};

  Robot(const Inertia& inertia, const float* heights, State& state, float grip)
      : state(state), contacts(heights, state), grip(grip) {
    for (int i = 0; i < 7; i++)
      for (int j = 0; j < 8; j++)
        rows[i][j] = inertia.rows[i][j], inverse[i][j] = inertia.inverse[i][j];
  }

  void drive(float left, float right, float seconds) {
    contacts.tracks[0] = left, contacts.tracks[1] = right;
    const Vec* axes = contacts.axes;
    while (seconds > 1e-3f && axes[2].z > 0.2f) {
      // No part may cross the margin within one step.
      dt = std::clamp(0.6f * MARGIN / (pace() + 1e-3f), SHORTEST_STEP, LONGEST_STEP);
      dt = seconds / std::ceil(seconds / dt - 1e-3f);
      contacts.find();
      advance(solve());
      seconds -= dt;
      float roll = std::atan2(axes[1].z, axes[2].z),
            pitch = std::asin(std::min(std::abs(axes[0].z), 1.f));
      float share = std::max(std::abs(roll) / TIPPING_ROLL, pitch / TIPPING_PITCH);
      tilt = {std::max(tilt.worst, share), tilt.seconds_past + dt * (share > 1)};
      if (!left && !right && pace() < 0.01f) break;
    }
  }

 private:
  // A touch as three rows: its normal, then its two tangents, which are made only if it pushes.
  struct Constraint {
    Eight rows[3];
    Vec axes[3];
    float wanted[3], impulse[3], normal_mass, tangent_mass;
  };
  struct Force {
    int id;
    Vec force;
  };

  State& state;
  Contacts contacts;
  Eight rows[7], inverse[7];
  std::vector<Constraint> constraints;
  std::vector<Force> forces;  // The last step's, from which the next begins
  float grip, dt, torque = 0;

  Vec linear() const { return {state.speed[0], state.speed[1], state.speed[2]}; }
  Vec angular() const { return {state.speed[3], state.speed[4], state.speed[5]}; }
  float pace() const {
    return norm(linear()) + 0.35f * (norm(angular()) + std::abs(state.speed[6]) / 2);
  }

  Eight row(Vec at, Vec way, bool rear) const {
    Vec moment = cross(at, way);
    return rows[0] * way.x + rows[1] * way.y + rows[2] * way.z + rows[3] * moment.x +
           rows[4] * moment.y + rows[5] * moment.z +
           rows[6] * (rear ? moment.y - WHEEL * way.x : 0);
  }

  void add_tangents(Constraint& c, const Touch& touch) const {
    Vec normal = c.axes[0] = touch.normal;
    c.axes[1] = unit(cross(std::abs(normal.y) < 0.7f ? Vec{0, 1, 0} : Vec{0, 0, 1}, normal));
    c.axes[2] = cross(normal, c.axes[1]);
    for (int k : {1, 2}) {
      c.rows[k] = row(touch.at, c.axes[k], touch.rear);
      c.wanted[k] = -dot(touch.belt, c.axes[k]);
    }
    c.normal_mass = 1 / dot(c.rows[0], c.rows[0]);
    c.tangent_mass = 1 / std::max(dot(c.rows[1], c.rows[1]), dot(c.rows[2], c.rows[2]));
  }

  // Return the velocity after a step of gravity and of the last step's forces.
  Eight begin() {
    Vec fall = contacts.inward(Vec{0, 0, -9.81f * dt}), way = contacts.links[0];
    Vec rear = contacts.axles[1] + way * REAR_X + Vec{-way.z, 0, way.x} * (REAR_Z - WHEEL);
    Eight velocity = row({FRONT_X, 0, FRONT_Z}, fall * FRONT_MASS, false) +
                     row(rear, fall * REAR_MASS, true) + rows[6] * (torque * dt);
    for (int i = 0; i < 7; i++) velocity += inverse[i] * state.speed[i];
    constraints.clear();
    for (const Touch& touch : contacts.touches) {
      Constraint& c = constraints.emplace_back();
      c.rows[0] = row(touch.at, touch.normal, touch.rear);
      c.wanted[0] = touch.gap > 0 ? -touch.gap / dt : std::min(-touch.gap * RECOVERY / dt, 0.2f);
      for (const Force& last : forces) {
        if (last.id != touch.id) continue;
        add_tangents(c, touch);
        for (int k = 0; k < 3; k++)
          velocity += c.rows[k] * (c.impulse[k] = dot(last.force, c.axes[k]) * dt);
      }
    }
    return velocity;
  }

  void relax_hinge(Eight& velocity) {
    float ease = dot(rows[6], rows[6]), rate = dot(rows[6], velocity);
    float damped = (rate - ease * torque * dt) / (1 + DAMPING * dt * ease);
    float allowed =
        std::clamp(damped, (LEAST_BEND - state.hinge) / dt, (MOST_BEND - state.hinge) / dt);
    velocity += rows[6] * ((allowed - rate) / ease);
    torque += (allowed - rate) / ease / dt;
  }

  void relax(Constraint& c, const Touch& touch, Eight& velocity) const {
    float closing = c.wanted[0] - dot(c.rows[0], velocity), friction = touch.friction * grip;
    if (closing <= 0 && c.impulse[0] == 0) return;
    if (!c.normal_mass) add_tangents(c, touch);
    float slip[2], next[3];
    for (int k : {1, 2}) {
      slip[k - 1] = c.wanted[k] - dot(c.rows[k], velocity);
      next[k] = (c.impulse[k] + slip[k - 1] * c.tangent_mass) * (1 - FRICTION_GIVE);
    }
    closing += GLIDE * friction * std::sqrt(slip[0] * slip[0] + slip[1] * slip[1]);
    next[0] = std::max((c.impulse[0] + closing * c.normal_mass) * (1 - NORMAL_GIVE), 0.f);
    float held = std::min(
        friction * next[0] / std::sqrt(next[1] * next[1] + next[2] * next[2] + 1e-12f), 1.f);
    next[1] *= held, next[2] *= held;
    for (int k = 0; k < 3; k++)
      velocity += c.rows[k] * (next[k] - c.impulse[k]), c.impulse[k] = next[k];
  }

  // Projected Gauss-Seidel.
  Eight solve() {
    Eight velocity = begin();
    for (int sweeps = SWEEPS * (forces.empty() ? 3 : 1); sweeps--;) {
      relax_hinge(velocity);
      for (size_t i = 0; i < constraints.size(); i++)
        relax(constraints[i], contacts.touches[i], velocity);
    }
    forces.clear();
    for (size_t i = 0; i < constraints.size(); i++) {
      const Constraint& c = constraints[i];
      Vec impulse = c.axes[0] * c.impulse[0] + c.axes[1] * c.impulse[1] + c.axes[2] * c.impulse[2];
      if (c.impulse[0] > 0) forces.push_back({contacts.touches[i].id, impulse * (1 / dt)});
    }
    return velocity;
  }

  void advance(Eight velocity) {
    for (int i = 0; i < 7; i++) state.speed[i] = dot(rows[i], velocity);
    state.at = state.at + contacts.outward(linear()) * dt;
    state.hinge += state.speed[6] * dt;
    Vec half = angular() * (dt / 2), turn = state.turn + half * state.w + cross(state.turn, half);
    float w = state.w - dot(state.turn, half), scale = 1 / std::sqrt(w * w + dot(turn, turn));
    state.w = w * scale, state.turn = turn * scale;
    contacts.moved += pace() * dt;
    contacts.follow();
  }
};

// Carry out an order with each of `count` robots, each on a course of its own.
extern "C" void move(int count, const Inertia* inertia, const float* heights, State* states,
                     const Order* orders, Tilt* tilts) {
  for (int i = 0; i < count; i++) {
    Robot robot(*inertia, heights + i * ROWS * COLUMNS, states[i], orders[i].grip);
    robot.drive(orders[i].left, orders[i].right, orders[i].seconds);
    robot.drive(0, 0, orders[i].settle);
    tilts[i] = robot.tilt;
  }
}
