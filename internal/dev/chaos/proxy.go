//go:build unix

package main

import (
	"bytes"
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A proxy stands between one worker and Redis, and can lose what passes.
type proxy struct {
	listener net.Listener
	redis    string
	traps    *traps

	stalled sync.RWMutex // held while nothing may pass

	mu    sync.Mutex
	links map[*link]bool
}

// A link is a connection through the proxy.
type link struct {
	worker, redis net.Conn
	loseReply     atomic.Bool
}

func startProxy(redis string, traps *traps, killWorker func()) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, redis: redis, traps: traps, links: map[*link]bool{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(conn, killWorker)
		}
	}()
	return p, nil
}

func (p *proxy) url() string { return "redis://" + p.listener.Addr().String() }

func (p *proxy) serve(worker net.Conn, killWorker func()) {
	defer worker.Close()
	redis, err := net.Dial("tcp", p.redis)
	if err != nil {
		return
	}
	defer redis.Close()
	l := &link{worker: worker, redis: redis}
	p.mu.Lock()
	p.links[l] = true
	p.mu.Unlock()

	go p.relay(redis, worker, func([]byte) bool { return !l.loseReply.Load() })
	p.relay(worker, redis, func(request []byte) bool {
		switch p.traps.spring(request) {
		case killSender:
			killWorker()
			return false
		case loseReply:
			l.loseReply.Store(true)
		}
		return true
	})
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

// relay copies until a side closes or pass refuses, and then closes both.
func (p *proxy) relay(from, to net.Conn, pass func([]byte) bool) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		p.stalled.RLock()
		_, err = to.Write(buffer[:n])
		p.stalled.RUnlock()
		if err != nil {
			return
		}
	}
}

// stall holds back all traffic for a while, and then lets it arrive late.
func (p *proxy) stall(d time.Duration) {
	p.stalled.Lock()
	defer p.stalled.Unlock()
	time.Sleep(d)
}

// drop closes every connection, and reports whether there was one.
func (p *proxy) drop() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		_ = l.worker.Close()
		_ = l.redis.Close()
	}
	return len(p.links) > 0
}

func (p *proxy) close() {
	_ = p.listener.Close()
	p.drop()
}

// effect is what a trap does to the request that springs it.
type effect int

const (
	noEffect   effect = iota
	loseReply         // Redis runs the request, and the connection breaks before the reply
	killSender        // the worker dies, and Redis never sees the request
)

// A signature is the pieces of text by which a kind of request is known.
type signature []string

var (
	commitRequest  = signature{"/rows/", `"counts":{"`}
	undoRequest    = signature{"/undo/", `"counts":{"`}
	openRequest    = signature{"/open/", `"counts"`}
	leaseRequest   = signature{`"token"`, `"lease"`}
	enqueueRequest = signature{"asynq:{", ":t:", "rowstep:rows"}
)

func (s signature) matches(request []byte) bool {
	return !slices.ContainsFunc(s, func(piece string) bool { return !bytes.Contains(request, []byte(piece)) })
}

type trap struct {
	signature
	effect
	sprung chan struct{}
}

// traps wait for a request from any worker.
type traps struct {
	mu    sync.Mutex
	armed []*trap
}

// set waits until a request has sprung the trap, or ctx ends.
func (ts *traps) set(ctx context.Context, s signature, e effect) bool {
	t := &trap{s, e, make(chan struct{})}
	ts.mu.Lock()
	ts.armed = append(ts.armed, t)
	ts.mu.Unlock()
	select {
	case <-t.sprung:
		return true
	case <-ctx.Done():
		ts.mu.Lock()
		defer ts.mu.Unlock()
		ts.armed = slices.DeleteFunc(ts.armed, func(other *trap) bool { return other == t })
		return false
	}
}

func (ts *traps) spring(request []byte) effect {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for i, t := range ts.armed {
		if t.matches(request) {
			ts.armed = slices.Delete(ts.armed, i, i+1)
			close(t.sprung)
			return t.effect
		}
	}
	return noEffect
}
