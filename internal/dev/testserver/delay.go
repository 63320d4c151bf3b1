package testserver

import (
	"net"
	"sync"
	"time"
)

// A Delay is a TCP proxy on loopback that makes a server seem far away. It delays
// bytes without slowing their flow, as a long and wide line does.
type Delay struct {
	listener net.Listener
	target   string
	oneWay   time.Duration

	mu    sync.Mutex
	conns map[net.Conn]bool // nil once it is closed
}

// StartDelay proxies to target, a HOST:PORT, and adds roundTrip to each exchange.
func StartDelay(target string, roundTrip time.Duration) (*Delay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &Delay{listener: listener, target: target, oneWay: roundTrip / 2, conns: map[net.Conn]bool{}}
	go d.accept()
	return d, nil
}

// Addr returns the HOST:PORT to use in place of the target's.
func (d *Delay) Addr() string { return d.listener.Addr().String() }

// Close stops listening and drops every connection.
func (d *Delay) Close() {
	d.listener.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	for conn := range d.conns {
		conn.Close()
	}
	d.conns = nil
}

func (d *Delay) accept() {
	for {
		client, err := d.listener.Accept()
		if err != nil {
			return
		}
		go d.serve(client)
	}
}

func (d *Delay) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", d.target)
	if err != nil {
		return
	}
	defer server.Close()
	d.mu.Lock()
	open := d.conns != nil
	if open {
		d.conns[client] = true
	}
	d.mu.Unlock()
	if !open {
		return
	}
	go d.carry(server, client)
	d.carry(client, server)
	d.mu.Lock()
	delete(d.conns, client)
	d.mu.Unlock()
}

// carry copies one direction until either end closes, and then closes the receiver.
func (d *Delay) carry(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	onTheLine := make(chan packet, 4096)
	go func() {
		defer close(onTheLine)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			if n > 0 {
				onTheLine <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(d.oneWay)}
			}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range onTheLine {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close() // ends the reader, and so this loop
		}
	}
}
