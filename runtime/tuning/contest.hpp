// Times schedules of one phase against each other, on a part of the work where the whole would take too long.
#pragma once

#include <memory>

#include "ir/schedule/schedule.hpp"
#include "runtime/tuning/workbench.hpp"

namespace tilery::core {

struct Entrant {
  std::unique_ptr<Executable> kernel;
  Timer timer;
  bool is_whole;  // it runs the whole program
};

Entrant enter_whole(Workbench& bench, const Program& program, const Plan& plan, const Target& target,
                    double sample_seconds);

// The model's cost of all runs of all phases. `given` has the values of the program's names.
double total_cycles(const Program& program, const Plan& plan, const Target& target,
                    std::span<const int64_t> given = {});

struct Contest {
  const Program& program;
  const Target& target;
  Plan plan;
  size_t phase;
  Ints given;  // the values of the program's names

  // Not a version for other values.
  bool runs() const { return runs_at(program, phase, program.sizes.values(given)); }

  // Whether entrants of that length run the other phases too. They should if they can: phases share the caches.
  bool takes_other_phases(double cycles) const;
  // A call takes about `cycles` at most. The times of all entrants of one length can be compared.
  Entrant enter(Workbench& bench, const PhaseSchedule& schedule, double cycles, double sample_seconds) const;
  // The times are those of all the phase's work, without the other phases.
  Entrant enter_alone(Workbench& bench, const PhaseSchedule& schedule, double cycles, double sample_seconds) const;
};

}  // namespace tilery::core
