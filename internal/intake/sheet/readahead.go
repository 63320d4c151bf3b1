package sheet

import "io"

// A readAhead reads from its source in a goroutine of its own, so that a part
// is inflated while it is tokenized.
type readAhead struct {
	full    chan []byte
	free    chan []byte
	stop    chan struct{}
	err     error  // set before full is closed
	current []byte // the buffer in use
	unread  []byte
}

func newReadAhead(source io.Reader) *readAhead {
	const buffers = 8
	r := &readAhead{full: make(chan []byte, buffers), free: make(chan []byte, buffers), stop: make(chan struct{})}
	for range buffers {
		r.free <- nil
	}
	go r.run(source)
	return r
}

func (r *readAhead) run(source io.Reader) {
	defer close(r.full)
	// Small buffers first: most parts are short, or read for their header only.
	for size := 4 << 10; r.err == nil; size = min(2*size, 256<<10) {
		select {
		case <-r.stop:
			return
		case buf := <-r.free:
			if cap(buf) < size {
				buf = make([]byte, size)
			}
			var n int
			n, r.err = fill(source, buf[:size])
			if n > 0 {
				r.full <- buf[:n]
			}
		}
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.current != nil {
			r.free <- r.current
		}
		r.current = <-r.full
		if r.current == nil {
			return 0, r.err
		}
		r.unread = r.current
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// close returns once the source is no longer in use.
func (r *readAhead) close() {
	close(r.stop)
	for range r.full {
		continue
	}
}
