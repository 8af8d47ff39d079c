// The ten workloads: twins of ramie/core.cpp.
package main

import (
	"io"
	"net"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	workloads["yield"] = yielding
	workloads["spawn"] = spawning
	workloads["ping-pong"] = pingPong
	workloads["mpmc"] = mpmc
	workloads["select"] = selecting
	workloads["mutex"] = mutex
	workloads["timeout"] = timeout
	workloads["skynet"] = skynet
	workloads["fib"] = fib
	workloads["echo"] = echo
}

// sumOfGoroutines runs body(0) to body(count-1) at once and adds up their results.
func sumOfGoroutines(count int, body func(int) int) int {
	var group sync.WaitGroup
	var sum atomic.Int64
	for i := range count {
		group.Go(func() { sum.Add(int64(body(i))) })
	}
	group.Wait()
	return int(sum.Load())
}

func sendNumbers(out chan<- int, count int) int {
	for i := range count {
		out <- i
	}
	return count
}

func yielding(t *trial) {
	each := t.size / 100
	t.time(func() int {
		yields := sumOfGoroutines(100, func(int) (done int) {
			for ; done < each; done++ {
				runtime.Gosched()
			}
			return done
		})
		check(yields == 100*each, "every goroutine finished its yields")
		return yields
	})
}

func spawning(t *trial) {
	t.time(func() int {
		var group sync.WaitGroup
		done := group.Done // One closure serves every goroutine; a lost one would hang the wait.
		for range t.size {
			group.Add(1000)
			for range 1000 {
				go done()
			}
			group.Wait()
		}
		return t.size * 1000
	})
}

func startIncrementer() (chan<- int, <-chan int) {
	ping, pong := make(chan int), make(chan int)
	go func() {
		for n := range ping {
			pong <- n + 1
		}
	}()
	return ping, pong
}

func pingPong(t *trial) {
	ping, pong := startIncrementer()
	t.time(func() (n int) {
		for range t.size {
			ping <- n
			n = <-pong
		}
		check(n == t.size, "every round trip added one")
		return n
	})
}

func timeout(t *trial) {
	ping, pong := startIncrementer()
	timer := time.NewTimer(time.Second) // Reused: time.After would allocate one for each reply.
	t.time(func() (n int) {
		for range t.size {
			ping <- n
			timer.Reset(time.Second)
			select {
			case n = <-pong:
			case <-timer.C:
				check(false, "the reply came in time")
			}
		}
		check(n == t.size, "every round trip added one")
		return n
	})
}

func mpmc(t *trial) {
	each := t.size / 4
	t.time(func() int {
		numbers := make(chan int, 128)
		go func() {
			sumOfGoroutines(4, func(int) int { return sendNumbers(numbers, each) })
			close(numbers)
		}()
		sum := sumOfGoroutines(4, func(int) (sum int) {
			for n := range numbers {
				sum += n
			}
			return sum
		})
		check(sum == 4*sumBelow(each), "every number arrived once")
		return 4 * each
	})
}

func selecting(t *trial) {
	each := t.size / 4
	t.time(func() int {
		var in [4]chan int
		for i := range in {
			in[i] = make(chan int, 16)
			go sendNumbers(in[i], each)
		}
		var sum, n int
		for range 4 * each {
			select {
			case n = <-in[0]:
			case n = <-in[1]:
			case n = <-in[2]:
			case n = <-in[3]:
			}
			sum += n
		}
		check(sum == 4*sumBelow(each), "every number arrived once")
		return 4 * each
	})
}

func mutex(t *trial) {
	t.time(func() (counter int) {
		var lock sync.Mutex
		increments := sumOfGoroutines(100, func(int) int {
			for range t.size / 100 {
				lock.Lock()
				counter++
				lock.Unlock()
			}
			return t.size / 100
		})
		check(counter == increments, "no increment was lost")
		return counter
	})
}

func skynetNode(parent chan<- int, first, leaves int) {
	if leaves == 1 {
		parent <- first
		return
	}
	children := make(chan int, 10)
	for i := range 10 {
		go skynetNode(children, first+i*(leaves/10), leaves/10)
	}
	sum := 0
	for range 10 {
		sum += <-children
	}
	parent <- sum
}

func skynet(t *trial) {
	check(strings.TrimRight(strconv.Itoa(t.size), "0") == "1", "the size is a power of ten")
	t.time(func() int {
		root := make(chan int, 1)
		go skynetNode(root, 0, t.size)
		check(<-root == sumBelow(t.size), "the root has the sum of the leaves")
		return t.size
	})
}

func fibTask(n int) int {
	if n < 2 {
		return n
	}
	var left struct {
		sync.WaitGroup
		value int
	}
	left.Add(1)
	go func() {
		left.value = fibTask(n - 1)
		left.Done()
	}()
	right := fibTask(n - 2)
	left.Wait()
	return left.value + right
}

func fib(t *trial) {
	expected, next := 0, 1
	for range t.size {
		expected, next = next, expected+next
	}
	t.time(func() int {
		check(fibTask(t.size) == expected, "the result is the Fibonacci number")
		return next - 1
	})
}

// serve runs handle for each connection to the loopback address that it returns.
func serve(handle func(*net.TCPConn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for {
			connection := must(listener.Accept()).(*net.TCPConn)
			go func() {
				defer connection.Close()
				handle(connection)
			}()
		}
	}()
	return listener.Addr().String()
}

func dial(address string) *net.TCPConn {
	dialer := net.Dialer{KeepAlive: -1} // Ramie's dial sets none either.
	return must(dialer.Dial("tcp", address)).(*net.TCPConn)
}

func echoBack(connection *net.TCPConn) {
	var buffer [4096]byte
	for {
		n, err := connection.Read(buffer[:])
		if err != nil {
			return
		}
		must(connection.Write(buffer[:n]))
	}
}

// roundTrips sends count messages of 32 bytes, each after the echo of the one before.
func roundTrips(connection *net.TCPConn, count int) int {
	var request, reply [32]byte
	for i := range count {
		request[0] = byte(i + 1)
		must(connection.Write(request[:]))
		must(io.ReadFull(connection, reply[:]))
		check(reply == request, "the reply is the request")
	}
	return count
}

func echo(t *trial) {
	address := serve(echoBack)
	var clients [100]*net.TCPConn
	for i := range clients {
		clients[i] = dial(address)
		roundTrips(clients[i], 1)
	}
	t.time(func() int {
		return sumOfGoroutines(100, func(i int) int { return roundTrips(clients[i], t.size/100) })
	})
}
