"""Shows that the gate catches planted faults and passes good modules: `nox -s mutants`."""
