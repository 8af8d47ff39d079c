// Go's side of the comparison. The command line and the report are those of harness/harness.hpp.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Each file adds its own workloads in init.
var workloads = map[string]func(*trial){}

// A trial is one run of a workload.
type trial struct {
	size, procs int
}

func (t *trial) note(name string, value float64) {
	fmt.Printf("%s=%.2f ", name, value)
}

// time measures body, which returns how many operations it did.
func (t *trial) time(body func() int) {
	cpuBefore, switchesBefore := usage()
	start := time.Now()
	ops := float64(body())
	wall := time.Since(start)
	cpu, switches := usage()
	check(ops > 0, "the size allows for one operation")
	t.note("ops", ops)
	t.note("ns", float64(wall)/ops)
	t.note("cpu_ns", float64(cpu-cpuBefore)/ops)
	t.note("context_switches", float64(switches-switchesBefore))
}

func (t *trial) notePercentiles(samples []time.Duration) {
	slices.Sort(samples)
	t.note("p50_ns", float64(samples[len(samples)/2]))
	t.note("p99_ns", float64(samples[len(samples)*99/100]))
}

func usage() (cpuNs, contextSwitches int64) {
	var u syscall.Rusage
	succeed(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return u.Utime.Nano() + u.Stime.Nano(), u.Nvcsw + u.Nivcsw
}

func check(holds bool, claim string) {
	if !holds {
		log.Fatalf("check failed: %s", claim)
	}
}

func succeed(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func sumBelow(n int) int { return n * (n - 1) / 2 }

// parseSize returns 0 for what is not a size.
func parseSize(workload, size string) int {
	if column := slices.Index([]string{"small", "large"}, size); column >= 0 {
		_, source, _, _ := runtime.Caller(0)
		table := must(os.ReadFile(filepath.Join(filepath.Dir(source), "../../sizes.txt")))
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); len(row) > 2 && row[0] == workload {
				size = row[1+column]
			}
		}
	}
	number, _ := strconv.Atoi(size)
	return number
}

func main() {
	log.SetFlags(0)
	names := strings.Join(slices.Sorted(maps.Keys(workloads)), " ")
	arguments := append(os.Args[1:], "large")
	if arguments[0] == "--list" {
		fmt.Println(names)
		return
	}
	var t trial
	workload := workloads[arguments[0]]
	if workload != nil && len(arguments) > 2 {
		t.procs, _ = strconv.Atoi(arguments[1])
		t.size = parseSize(arguments[0], arguments[2])
	}
	if t.procs < 1 || t.size < 1 {
		log.Printf("usage: go_workloads WORKLOAD PROCS [small|large|NUMBER]\nworkloads: %s", names)
		os.Exit(2)
	}
	runtime.GOMAXPROCS(t.procs)
	workload(&t)
	fmt.Println()
}
