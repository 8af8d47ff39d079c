// The wider programs that the kernel limits: twins of ramie/io.cpp.
package main

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

func init() {
	workloads["churn"] = churn
	workloads["proxy"] = proxy
	workloads["udp"] = udp
	workloads["files"] = files
}

const clients = 16

func churn(t *trial) {
	address := serve(echoBack)
	t.time(func() int {
		return sumOfGoroutines(clients, func(int) (done int) {
			for range t.size / clients {
				connection := dial(address)
				done += roundTrips(connection, 1)
				succeed(connection.Close())
			}
			return done
		})
	})
}

func proxy(t *trial) {
	const streams, chunkSize = 4, 64 << 10
	each := t.size / streams
	totals := make(chan int)
	sink := serve(func(in *net.TCPConn) {
		buffer := make([]byte, chunkSize)
		total := 0
		for {
			n, err := in.Read(buffer)
			if err != nil {
				break
			}
			check(buffer[n-1] == byte(total+n-1), "the bytes are in order")
			total += n
		}
		totals <- total
	})
	relay := serve(func(in *net.TCPConn) {
		out := dial(sink)
		defer out.Close()
		must(io.Copy(out, in)) // Between TCP connections this is splice(2).
	})
	chunk := make([]byte, chunkSize)
	for i := range chunk {
		chunk[i] = byte(i)
	}
	t.time(func() int {
		received := sumOfGoroutines(streams, func(int) int {
			out := dial(relay)
			for range each {
				must(out.Write(chunk))
			}
			succeed(out.Close())
			return <-totals
		})
		check(received == streams*each*chunkSize, "every byte arrived")
		return streams * each
	})
}

func udp(t *trial) {
	bind := func() *net.UDPConn { return must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})) }
	server := bind()
	address := server.LocalAddr().(*net.UDPAddr).AddrPort()
	go func() {
		var buffer [1500]byte
		for {
			n, sender, err := server.ReadFromUDPAddrPort(buffer[:])
			succeed(err)
			must(server.WriteToUDPAddrPort(buffer[:n], sender))
		}
	}()
	t.time(func() int {
		return sumOfGoroutines(clients, func(int) int {
			socket := bind()
			var request, reply [64]byte
			for i := range t.size / clients {
				request[0] = byte(i + 1)
				must(socket.WriteToUDPAddrPort(request[:], address))
				must(socket.Read(reply[:]))
				check(reply == request, "the reply is the request")
			}
			return t.size / clients
		})
	})
}

func files(t *trial) {
	folder := must(os.MkdirTemp("", "ramie-bench-"))
	defer os.RemoveAll(folder)
	path := func(i int) string { return filepath.Join(folder, strconv.Itoa(i)) }
	contents := func(i int) []byte { return bytes.Repeat([]byte{byte('a' + i%26)}, 1024) }
	eachFile := func(visit func(int)) int {
		return sumOfGoroutines(clients, func(client int) (visited int) {
			for i := client; i < t.size; i += clients {
				visit(i)
				visited++
			}
			return visited
		})
	}
	t.time(func() int {
		eachFile(func(i int) { succeed(os.WriteFile(path(i), contents(i), 0o666)) })
		return eachFile(func(i int) {
			check(bytes.Equal(must(os.ReadFile(path(i))), contents(i)), "a file holds what was written")
		})
	})
}
