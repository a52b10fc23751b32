// Package device is for the machines whose targets use a device. It opens the mock, and turns its findings
// into violations.
package device

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/machine"
)

var rules = map[mock.Kind]machine.Rule{
	mock.Race:          devicedef.RuleRace,
	mock.UseAfterFree:  devicedef.RuleUseAfterFree,
	mock.OutOfBounds:   devicedef.RuleOutOfBounds,
	mock.DoubleDestroy: devicedef.RuleDoubleDestroy,
	mock.Leak:          devicedef.RuleLeak,
}

// Mock returns the mock device for a script's seed. Seed 0, where shrinking ends, runs work as late as
// it can: that leaves the most work pending, and the order does not change when a step is dropped.
func Mock(seed uint64) *mock.Device {
	return mock.New(mock.Seed(seed), mock.Schedule(orderOf(seed)))
}

// MockCode returns the Go expression for what Mock returns.
func MockCode(seed uint64) string {
	name := [...]string{mock.Mixed: "Mixed", mock.Late: "Late", mock.Early: "Early"}[orderOf(seed)]
	return fmt.Sprintf("mock.New(mock.Seed(%d), mock.Schedule(mock.%s))", seed, name)
}

func orderOf(seed uint64) mock.Order {
	return [...]mock.Order{mock.Late, mock.Mixed, mock.Mixed, mock.Early}[seed%4]
}

// FaultOf turns the arguments of a FailNext, whatever they are, into a fault.
func FaultOf(call, nth, sticky uint64) mock.Fault {
	return mock.Fault{Call: mock.Call(call % uint64(mock.NumCalls)), Nth: int(min(max(nth, 1), 1<<20)), Sticky: sticky%2 == 1}
}

// Judge returns the first finding of a mock device whose rule is not ignored. Other devices have none.
// Device memory is judged when work runs, so an Audit should drain the mock first.
func Judge(env *machine.Env, d gpu.Device) *machine.Violation {
	for _, f := range findings(d) {
		if rule := rules[f.Kind]; !env.Ignores(rule) {
			return rule.Broke("%s", f.Message)
		}
	}
	return nil
}

func findings(d gpu.Device) []mock.Finding {
	if m, ok := d.(interface{ Findings() []mock.Finding }); ok {
		return m.Findings()
	}
	return nil
}

// Close closes the device, which runs what work is left and shows leaks, and judges it.
func Close(env *machine.Env, d gpu.Device) *machine.Violation {
	err := d.Close()
	if err != nil && !errors.As(err, new(mock.Finding)) {
		return commondef.RuleClose.Broke("closing the device: %v", err)
	}
	// Judge meets a finding again and again, so those that are ignored are counted here.
	for _, f := range findings(d) {
		if v := env.UnlessIgnored(rules[f.Kind].Broke("%s", f.Message)); v != nil {
			return v
		}
	}
	return nil
}
