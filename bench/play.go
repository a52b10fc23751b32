package main

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"
)

// A pass does some operations, and returns how many.
type pass func() (int, error)

// A player is a contestant written in Go.
type player struct {
	prepare func(w savedWorkload) (pass, error)
	clock   func() time.Duration
}

var players = map[string]player{
	"bestfit":    {playBestFit, cpuTime},
	"treap":      {playTreap, cpuTime},
	"make":       {playMake, cpuTime},
	"modernc":    {playModernc, cpuTime},
	"bump":       {playBump, cpuTime},
	"make-small": {playMakeSmall, cpuTime},
	"ristretto":  {playRistretto, cpuTime},
	"ring":       {playRing, wallTime},
	"channel":    {playChannel, wallTime},
	"allocheck":  {playAllocheck, cpuTime},
	"rapid":      {playRapid, cpuTime},
}

// cpuTime counts every thread, and so the collector's work too.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err) // its arguments cannot be wrong
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var began = time.Now()

func wallTime() time.Duration { return time.Since(began) }

// play takes one sample, as peers/replay.h does: a pass to warm up, and then passes until the time
// is over. It prints the nanoseconds for one operation.
func play(args []string) error {
	if len(args) < 2 || players[args[0]].prepare == nil {
		return errors.New("usage: bench play NAME NANOSECONDS [FILE]")
	}
	least, err := strconv.ParseInt(args[1], 10, 64)
	if err != nil {
		return err
	}
	var w savedWorkload
	if len(args) > 2 {
		if w, err = load(args[2]); err != nil {
			return err
		}
	}
	p := players[args[0]]
	once, err := p.prepare(w)
	if err != nil {
		return err
	}
	if _, err := once(); err != nil {
		return err
	}
	start, operations := p.clock(), 0
	for passes := 1; ; passes += 1 + passes/4 { // the clock is a system call, so it is read ever more seldom
		for range passes {
			n, err := once()
			if err != nil {
				return err
			}
			operations += n
		}
		if took := p.clock() - start; took > time.Duration(least) {
			_, err = fmt.Println(float64(took) / float64(operations))
			return err
		}
	}
}
