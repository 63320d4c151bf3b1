//go:build unix

package cmd

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestThreeNodeCluster(t *testing.T) {
	t.Parallel()
	const slots, imports, rows = 16384, 8, 20
	nodes := make([]*testserver.RedisServer, 3)
	for i := range nodes {
		nodes[i] = testserver.Redis(t, "--cluster-enabled", "yes")
		host, port, _ := net.SplitHostPort(nodes[0].Addr())
		must(t, nodes[i].Client().ClusterAddSlotsRange(t.Context(), i*slots/3, (i+1)*slots/3-1).Err())
		must(t, nodes[i].Client().Do(t.Context(), "cluster", "set-config-epoch", i+1).Err())
		must(t, nodes[i].Client().ClusterMeet(t.Context(), host, port).Err())
	}
	// The workers know one node, and the uploader the two others.
	workers := newSite(t, nodes[0].URL())
	s := newSite(t, nodes[1].URL()+"?addr="+nodes[2].Addr())
	for _, node := range nodes {
		s.await("the cluster", func() bool {
			return strings.Contains(node.Client().ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	workers.startWorker()
	workers.startWorker()

	var id string
	for range imports {
		status := s.upload(rows, "--wait")
		s.wantComplete(status, rows)
		id = status.ID
	}
	s.wantComplete(s.status("run", "parts", "parts.csv"), rows)
	if got := s.status("revert", id[:20], "--force", "--wait"); got.Reverted != rows {
		t.Errorf("after a revert: %+v", got)
	}
	must(t, s.command("delete", id).Run())
	list, err := s.command("list").Output()
	if got := strings.Count(string(list), "completed"); err != nil || got != imports {
		t.Errorf("list shows %d completed imports, want %d: %v\n%s", got, imports, err, list)
	}
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	const rows = 300
	settings := []string{"--requirepass", "data-secret", "--masterauth", "data-secret", "--repl-diskless-sync-delay", "0"}
	master := testserver.Redis(t, settings...)
	host, port, _ := net.SplitHostPort(master.Addr())
	testserver.Redis(t, append(settings, "--replicaof", host, port)...)
	direct := redis.NewClient(&redis.Options{Addr: master.Addr(), Password: "data-secret", PoolSize: 1})
	defer direct.Close()
	sentinel := testserver.Redis(t, "--sentinel", "--requirepass", "sentinel-secret")
	s := newSite(t, "redis://:sentinel-secret@"+sentinel.Addr()+"?master_name=imports&password=data-secret")
	s.await("the replica", func() bool {
		return strings.Contains(direct.Info(t.Context(), "replication").Val(), "state=online")
	})

	control := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr(), Password: "sentinel-secret"})
	defer control.Close()
	must(t, control.Monitor(t.Context(), "imports", host, port, "1").Err())
	for option, value := range map[string]string{
		"auth-pass": "data-secret", "down-after-milliseconds": "1000", "failover-timeout": "3000",
	} {
		must(t, control.Set(t.Context(), "imports", option, value).Err())
	}
	s.await("the Sentinel to know the replica", func() bool {
		replicas := control.Replicas(t.Context(), "imports").Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok"
	})

	id := s.upload(rows).ID
	// Replication is asynchronous: an upload that no replica has yet would be lost.
	must(t, direct.Set(t.Context(), "mark", 1, 0).Err())
	s.await("the upload to be replicated", func() bool { return direct.Wait(t.Context(), 1, 0).Val() == 1 })
	s.startWorker("--concurrency", "2", "--lease", "2s")
	s.await("some calls", func() bool { return len(s.journal()) > 100 })
	master.Kill()
	if called := len(s.journal()) / 2; called >= rows*len(partSteps) {
		t.Fatal("the import was over before the master died")
	}
	s.await("the failover", func() bool {
		addr := control.GetMasterAddrByName(t.Context(), "imports").Val()
		return len(addr) == 2 && addr[1] != port
	})
	s.wantComplete(s.status("watch", id), rows)
}

func TestTLSWithAPassword(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for 127.0.0.1.
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	must(t, err)
	files := newSite(t, "")
	files.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	files.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	cert, port := filepath.Join(files.dir, "cert.pem"), reservePort(t)
	testserver.Redis(t, "--requirepass", "p@ss/word", "--tls-port", strconv.Itoa(port.Number), "--tls-auth-clients", "no",
		"--tls-cert-file", cert, "--tls-key-file", filepath.Join(files.dir, "key.pem"))
	url := "rediss://:p%40ss%2Fword@" + port.Addr()

	untrusting := newSite(t, url).command("list")
	untrusting.Stderr = nil
	out, err := untrusting.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "certificate") || strings.Contains(string(out), "word@") {
		t.Errorf("with a certificate that is not trusted: %v\n%s", err, out)
	}
	if runtime.GOOS == "darwin" { // which ignores SSL_CERT_FILE
		url += "?skip_verify=true"
	}
	s := newSite(t, url, "SSL_CERT_FILE="+cert)
	s.startWorker()
	s.wantComplete(s.upload(20, "--wait"), 20)
}
