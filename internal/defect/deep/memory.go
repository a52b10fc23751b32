package deep

import "errors"

const pageSize = 4096

var errNotLive = errors.New("the block is not live")

func roundUp(n, power int) int { return (n + power - 1) &^ (power - 1) }

// pop removes the last element of a list that is not empty.
func pop[T any](list *[]T) T {
	last := len(*list) - 1
	element := (*list)[last]
	*list = (*list)[:last]
	return element
}
