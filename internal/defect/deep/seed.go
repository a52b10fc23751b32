package deep

import "github.com/allocheck/allocheck/internal/defect/deep/seed"

// Seed chooses the thresholds of the deep defects. It is a constant so that they stand in the machine
// code, as a real allocator's do. The scoreboard builds with other values.
const Seed = seed.Value
