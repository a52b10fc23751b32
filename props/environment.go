package props

import (
	"fmt"
	"os"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/script"
)

func overrideFromEnvironment(s *handle.Settings) error {
	if text := os.Getenv("ALLOCHECK_SEED"); text != "" {
		seed, err := script.ParseNumber(text)
		if err != nil {
			return fmt.Errorf("ALLOCHECK_SEED: %w", err)
		}
		s.Seed = seed
	}
	if text := os.Getenv("ALLOCHECK_BUDGET"); text != "" {
		budget, err := time.ParseDuration(text)
		if err != nil || budget <= 0 {
			return fmt.Errorf("ALLOCHECK_BUDGET: %q is not a positive duration such as 30s or 10m", text)
		}
		s.Budget, s.MaxOps = budget, 0
	}
	return nil
}
