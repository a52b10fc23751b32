//go:build !never
// +build !never

// Package old is from before generics, when the turns of a loop shared its variables.
package old

// any is not the one of today.
type any struct{ n int }

// Shared reports for each kind of loop whether two turns had the same variable.
func Shared() (counted, slice, mapped, channel bool) {
	var seen []*int
	limit := &any{2}
	for i := 0; i < limit.n; i += limit.n / 2 {
		seen = append(seen, &i)
	}
	for _, v := range []int{1, 2} {
		seen = append(seen, &v)
	}
	for k := range map[int]int{1: 1, 2: 2} {
		seen = append(seen, &k)
	}
	c := make(chan int, 2)
	c <- 1
	select {
	case c <- 2:
		close(c)
	}
	for v := range c {
		seen = append(seen, &v)
	}
	return seen[0] == seen[1], seen[2] == seen[3], seen[4] == seen[5], seen[6] == seen[7]
}
