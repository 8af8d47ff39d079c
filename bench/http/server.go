// The greeting of examples/http/http_server.cpp from net/http, with the same headers and timeouts.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"time"
)

var (
	greeting  = []byte("Hello, world!\n")
	plainText = []string{"text/plain"}
)

func greet(w http.ResponseWriter, _ *http.Request) {
	w.Header()["Content-Type"] = plainText
	w.Header()["Date"] = nil
	_, _ = w.Write(greeting)
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	server := http.Server{
		Handler:      http.HandlerFunc(greet),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 10 * time.Second,
		IdleTimeout:  60 * time.Second,
	}
	log.Fatal(server.Serve(listener))
}
