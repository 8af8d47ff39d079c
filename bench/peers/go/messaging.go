// The wider programs that the runtime limits: twins of ramie/messaging.cpp.
package main

import (
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	workloads["sieve"] = sieve
	workloads["ring"] = ring
	workloads["pipeline"] = pipeline
	workloads["pubsub"] = pubsub
	workloads["rate-limit"] = rateLimit
	workloads["cache"] = cache
	workloads["post"] = post
}

func nthPrime(n int) int {
	for candidate := 2; ; candidate++ {
		divisor := 2
		for candidate%divisor != 0 {
			divisor++
		}
		if divisor == candidate {
			if n--; n == 0 {
				return candidate
			}
		}
	}
}

func sieve(t *trial) {
	prime := 0
	t.time(func() int {
		numbers := make(chan int)
		go func(out chan<- int) {
			for n := 2; ; n++ {
				out <- n
			}
		}(numbers)
		for range t.size {
			prime = <-numbers
			rest := make(chan int)
			go func(in <-chan int, divisor int) {
				for n := range in {
					if n%divisor != 0 {
						rest <- n
					}
				}
			}(numbers, prime)
			numbers = rest
		}
		return t.size
	})
	check(prime == nthPrime(t.size), "the last prime is the right one")
}

// stage starts a goroutine that applies step to everything from in.
func stage[In, Out any](in <-chan In, capacity int, step func(In) Out) <-chan Out {
	out := make(chan Out, capacity)
	go func() {
		for value := range in {
			out <- step(value)
		}
		close(out)
	}()
	return out
}

func ring(t *trial) {
	const members = 10_000
	t.time(func() (hops int) {
		first := make(chan int)
		var last <-chan int = first
		for range members {
			last = stage(last, 0, func(n int) int { return n + 1 })
		}
		for range t.size {
			first <- hops
			hops = <-last
		}
		check(hops == members*t.size, "the token passed every member on every lap")
		return hops
	})
}

// A line is a slice, and not a string, so that toUpper can work in place as Ramie's does.
func logLine(number int) []byte {
	line := append(make([]byte, 0, 64), "get /articles/"...)
	line = strconv.AppendInt(line, int64(number), 10)
	return append(line, " from a client that keeps its connection"...)
}

func toUpper(line []byte) []byte {
	for i, c := range line {
		if c >= 'a' && c <= 'z' {
			line[i] = c - 'a' + 'A'
		}
	}
	return line
}

func digest(line []byte) uint64 {
	hash := uint64(0)
	for range 4 {
		for i := range len(line) {
			hash = hash*1099511628211 ^ uint64(line[i])
		}
	}
	return hash
}

func pipeline(t *trial) {
	var total uint64
	t.time(func() int {
		numbers := make(chan int, 16)
		go func() {
			sendNumbers(numbers, t.size)
			close(numbers)
		}()
		for hash := range stage(stage(stage(numbers, 16, logLine), 16, toUpper), 16, digest) {
			total += hash
		}
		return t.size
	})
	for i := range t.size {
		total -= digest(toUpper(logLine(i)))
	}
	check(total == 0, "every line passed every stage")
}

func pubsub(t *trial) {
	const publishers, subscribers = 4, 50
	type message struct {
		number int
		text   []byte
	}
	each := t.size / publishers
	t.time(func() int {
		topic := make(chan *message, 16)
		var inboxes [subscribers]chan *message
		for i := range inboxes {
			inboxes[i] = make(chan *message, 16)
		}
		for range publishers {
			go func() {
				for i := range each {
					topic <- &message{i, logLine(i)}
				}
			}()
		}
		go func() {
			for range publishers * each {
				news := <-topic
				for _, inbox := range inboxes {
					inbox <- news
				}
			}
			for _, inbox := range inboxes {
				close(inbox)
			}
		}()
		sum := sumOfGoroutines(subscribers, func(i int) (sum int) {
			for news := range inboxes[i] {
				sum += news.number
			}
			return sum
		})
		check(sum == subscribers*publishers*sumBelow(each), "every subscriber got every message")
		return subscribers * publishers * each
	})
}

func rateLimit(t *trial) {
	const workers, tokensPerTick = 64, 20_000
	t.time(func() int {
		tokens := make(chan struct{}, tokensPerTick)
		go func() {
			for ticks := time.Tick(time.Millisecond); ; <-ticks {
				for len(tokens) < cap(tokens) {
					tokens <- struct{}{}
				}
			}
		}()
		jobs := make(chan int, workers)
		results := make(chan int, workers)
		for range workers {
			go func() {
				for job := range jobs {
					<-tokens
					results <- 2 * job
				}
			}()
		}
		go sendNumbers(jobs, t.size)
		sum := 0
		for range t.size {
			sum += <-results
		}
		check(sum == 2*sumBelow(t.size), "every job was done once")
		return t.size
	})
}

func cache(t *trial) {
	const clients, keys = 64, 1024
	type entry struct{ key, version int }
	entries := map[int]entry{}
	for key := range keys {
		entries[key] = entry{key, 0}
	}
	var lock sync.RWMutex
	each := t.size / clients
	t.time(func() int {
		updates := sumOfGoroutines(clients, func(client int) (updates int) {
			for i := range each {
				key := (client + 31*i) % keys
				if i%100 == 0 {
					lock.Lock()
					entries[key] = entry{key, entries[key].version + 1}
					lock.Unlock()
					updates++
				} else {
					lock.RLock()
					found := entries[key]
					lock.RUnlock()
					check(found.key == key, "a look-up found its entry")
				}
			}
			return updates
		})
		for _, found := range entries {
			updates -= found.version
		}
		check(updates == 0, "no update was lost")
		return clients * each
	})
}

// Without cgo, a goroutine locked to its thread is the nearest that Go has to a plain thread.
func post(t *trial) {
	const threads = 2
	each := t.size / threads
	t.time(func() int {
		var pending sync.WaitGroup
		var sum atomic.Int64
		pending.Add(threads * each)
		for range threads {
			go func() {
				runtime.LockOSThread()
				for i := range each {
					go func() {
						sum.Add(int64(i))
						pending.Done()
					}()
				}
			}()
		}
		pending.Wait()
		check(int(sum.Load()) == threads*sumBelow(each), "every job ran once")
		return threads * each
	})
}
