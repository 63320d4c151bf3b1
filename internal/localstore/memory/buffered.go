package memory

import (
	"bytes"
	"net"
)

// buffered is a pipe whose writes do not wait for the other end, as a socket's do
// not. On the bare pipe a long pipeline hangs: the server stops reading to write
// its first reply, which the client reads only when it has written everything.
type buffered struct {
	net.Conn
	written chan struct{} // closed when the last write has gone through
}

// Write keeps the order of writes. If one fails, so does the read of its reply.
func (c *buffered) Write(p []byte) (int, error) {
	data, previous, written := bytes.Clone(p), c.written, make(chan struct{})
	c.written = written
	go func() {
		defer close(written)
		if previous != nil {
			<-previous
		}
		_, _ = c.Conn.Write(data)
	}()
	return len(p), nil
}
