// The workloads that measure delays: twins of ramie/latency.cpp.
package main

import (
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"
)

func init() {
	workloads["sleep-idle"] = sleeper(100 * time.Microsecond)
	workloads["sleep-busy"] = besideSpinners(sleeper(time.Millisecond))
	workloads["request"] = request
	workloads["request-busy"] = requestBusy
	workloads["wake"] = wake
	workloads["yield-float"] = yieldFloat
}

// sample calls measure over and over for t.size milliseconds.
func sample(t *trial, measure func() time.Duration) {
	var samples []time.Duration
	t.time(func() int {
		for start := time.Now(); time.Since(start) < time.Duration(t.size)*time.Millisecond; {
			samples = append(samples, measure())
		}
		return len(samples)
	})
	t.notePercentiles(samples)
}

func besideSpinners(workload func(*trial)) func(*trial) {
	return func(t *trial) {
		var stop atomic.Bool
		for range 2 * t.procs {
			go func() {
				for !stop.Load() {
				}
			}()
		}
		workload(t)
		stop.Store(true)
	}
}

func sleeper(length time.Duration) func(*trial) {
	return func(t *trial) {
		sample(t, func() time.Duration {
			start := time.Now()
			time.Sleep(length)
			lateness := time.Since(start) - length
			check(lateness >= 0, "no sleep ends early")
			return lateness
		})
	}
}

func request(t *trial) { requestFrom(t, serve(echoBack)) }

// The client is a second process. A goroutine would send only once it had a processor, and so hide the delay.
func requestBusy(t *trial) {
	if address := os.Getenv("BENCH_SERVER"); address != "" {
		requestFrom(t, address)
		return
	}
	client := exec.Command(must(os.Executable()), os.Args[1:]...)
	client.Env = append(os.Environ(), "BENCH_SERVER="+serve(echoBack))
	client.Stdout, client.Stderr = os.Stdout, os.Stderr
	besideSpinners(func(*trial) { succeed(client.Run()) })(t)
}

func requestFrom(t *trial, address string) {
	connection := dial(address)
	sample(t, func() time.Duration {
		time.Sleep(time.Millisecond)
		start := time.Now()
		roundTrips(connection, 1)
		return time.Since(start)
	})
}

func wake(t *trial) {
	wakeUps := make(chan time.Time)
	delays := stage(wakeUps, 1, time.Since)
	var samples []time.Duration
	for range t.size {
		time.Sleep(time.Millisecond)
		start := time.Now()
		wakeUps <- start
		for time.Since(start) < 3*time.Millisecond {
		}
		samples = append(samples, <-delays)
	}
	t.notePercentiles(samples)
}

func yieldFloat(t *trial) {
	each := t.size / 100
	t.time(func() int {
		return sumOfGoroutines(100, func(i int) int {
			x, factor := 1.0, 1.0
			if i%2 == 0 {
				factor = 1.0000001
			}
			for range each {
				x *= factor
				runtime.Gosched()
			}
			check((x > 1) == (i%2 == 0), "each goroutine kept its own number")
			return each
		})
	})
}
