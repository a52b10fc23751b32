package sat

import (
	"math"
	"math/big"
	"testing"
)

func TestResultsAreTheExactOnesClamped(t *testing.T) {
	edges := []uint64{0, 1, 2, 3, 24, 4096, 1<<32 - 1, 1 << 32, 1 << 63, 1<<63 + 1, math.MaxUint64 - 1, math.MaxUint64}
	for _, a := range edges {
		for _, b := range edges {
			check := func(name string, got uint64, exact *big.Int) {
				want := uint64(0)
				if exact.IsUint64() {
					want = exact.Uint64()
				} else if exact.Sign() > 0 {
					want = math.MaxUint64
				}
				if got != want {
					t.Errorf("%s(%d, %d) = %d, want %d", name, a, b, got, want)
				}
			}
			x, y := new(big.Int).SetUint64(a), new(big.Int).SetUint64(b)
			check("Add", Add(a, b), new(big.Int).Add(x, y))
			check("Sub", Sub(a, b), new(big.Int).Sub(x, y))
			check("Mul", Mul(a, b), new(big.Int).Mul(x, y))
			if b > 0 {
				padding := new(big.Int).Mod(new(big.Int).Neg(x), y)
				check("RoundUp", RoundUp(a, b), padding.Add(padding, x))
			}
		}
	}
}
