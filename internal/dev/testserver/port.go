package testserver

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the range that systems use for outgoing connections, so
// that none is taken while its server is down. A Cluster node also listens on
// its port plus clusterBusOffset.
const (
	firstPort        = 12000
	portCount        = 10000
	clusterBusOffset = 10000
)

// Port is a loopback TCP port that no other user of this package, in any
// process, is given until it is released.
type Port struct {
	Number int
	claim  net.PacketConn // the UDP port of the same number serves as the lock
}

// ReservePort finds a free port.
func ReservePort() (*Port, error) {
	for range 100 {
		number := firstPort + rand.IntN(portCount)
		claim, err := net.ListenPacket("udp", loopback(number))
		if err != nil {
			continue
		}
		port := &Port{Number: number, claim: claim}
		if canListen(number) && canListen(number+clusterBusOffset) {
			return port, nil
		}
		port.Release()
	}
	return nil, errors.New("found no free port on loopback")
}

// Addr is the port as host:port.
func (p *Port) Addr() string { return loopback(p.Number) }

// Release lets others have the port.
func (p *Port) Release() { _ = p.claim.Close() }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func canListen(port int) bool {
	listener, err := net.Listen("tcp", loopback(port))
	return err == nil && listener.Close() == nil
}
