package waiting

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// What the descriptions of these kinds have in common.

// NotNegative returns an error that names a field, if its value is negative.
func NotNegative[N int | int64](field string, value N) error {
	if value < 0 {
		return fmt.Errorf("the field %s is %d, which is negative", field, value)
	}
	return nil
}

// CheckCapacities says what makes no sense in the fields MinCapacity and MaxCapacity, if anything.
func CheckCapacities[N int | int64](least, most N) error {
	err := cmp.Or(NotNegative("MinCapacity", least), NotNegative("MaxCapacity", most))
	if err == nil && least > most {
		return fmt.Errorf("the field MinCapacity is %d, above MaxCapacity, %d", least, most)
	}
	return err
}

// Spec returns a kind's Spec, or says that it has no open function.
func Spec[N int | int64](hasOpen bool, least, most N, counters []machine.Counter, fields map[script.Op]string) (machine.Spec, error) {
	if !hasOpen {
		return machine.Spec{}, errors.New("the open function is nil")
	}
	spec := machine.Spec{Counters: counters, Fields: fields}
	spec.Params[script.Capacity] = script.Range{Min: uint64(least), Max: uint64(most), Step: 1}
	return spec, nil
}

// OpenError adds the capacity to the error of an open function.
func OpenError[N int | int64](capacity N, err error) error {
	return fmt.Errorf("open with capacity %d (MinCapacity and MaxCapacity choose it): %w", capacity, err)
}

// Reject closes an instance whose description makes no sense, as err says. It does nothing if err is nil.
func Reject(err error, closeTarget func() error) error {
	if err != nil && closeTarget != nil {
		return errors.Join(err, closeTarget())
	}
	return err
}
