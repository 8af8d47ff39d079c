// The Go twin of `bench_memory ordinary`: go run parked.go
package main

import (
	"fmt"
	"sync"
	"time"
)

func main() {
	const count = 1_000_000
	gate := make(chan int)
	var started, ended sync.WaitGroup
	started.Add(count)
	ended.Add(count)
	body := func() {
		started.Done()
		<-gate
		ended.Done()
	}

	start := time.Now()
	for range count {
		go body()
	}
	started.Wait()
	parking := time.Since(start)

	start = time.Now()
	close(gate)
	ended.Wait()
	fmt.Printf("%d goroutines: create and park %.2f s, wake and end %.2f s\n",
		count, parking.Seconds(), time.Since(start).Seconds())
}
