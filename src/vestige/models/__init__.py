"""Front end, generators, solvers and the fast memory: torch and numpy only, no I/O."""
