//go:build linux

package redisurl

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// overTLS starts a server with a certificate for the given names, which it adds to
// the folder of those that are trusted. It also returns the TLS port.
func overTLS(t *testing.T, trusted string, names *x509.Certificate, args ...string) (*testserver.RedisServer, string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	names.NotAfter = time.Now().Add(time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, names, names, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	reserved, err := testserver.ReservePort()
	must(t, err)
	t.Cleanup(reserved.Release)
	port := strconv.Itoa(reserved.Number)
	certFile, keyFile := filepath.Join(trusted, port+".pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	args = append(args, "--tls-port", port, "--tls-auth-clients", "no",
		"--tls-cert-file", certFile, "--tls-key-file", keyFile)
	return testserver.Redis(t, args...), port
}

func TestEachServerOfASentinelGroupHasItsOwnName(t *testing.T) {
	trusted := t.TempDir()
	t.Setenv("SSL_CERT_DIR", trusted) // read once, and this is the package's only test with TLS
	_, masterPort := overTLS(t, trusted, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	sentinel, sentinelPort := overTLS(t, trusted, &x509.Certificate{DNSNames: []string{"localhost"}}, "--sentinel")
	must(t, sentinel.Client().Do(t.Context(), "sentinel", "monitor", "imports", "127.0.0.1", masterPort, 1).Err())

	client, err := Connect(t.Context(), "rediss://localhost:"+sentinelPort+"?master_name=imports")
	must(t, err)
	defer client.Close()
	must(t, client.Set(t.Context(), "written", 1, 0).Err())
}
