package redisurl

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for raw, want := range map[string]string{
		"127.0.0.1:6379":                                    "redis://HOST:PORT",
		"http://:secret@127.0.0.1":                          "redis://HOST:PORT",
		"redis://":                                          "names no host",
		"redis://:secret%zz@127.0.0.1":                      "percent-encoded",
		"redis://user:secret/x@127.0.0.1":                   "percent-encoded",
		"redis://user:1/secret@127.0.0.1":                   "percent-encoded",
		"redis://user:1#secret@127.0.0.1":                   "percent-encoded",
		"redis://user:1?secret@127.0.0.1":                   "percent-encoded",
		"redis://:secret@127.0.0.1/zero":                    "database number",
		"redis://:secret@127.0.0.1?pasword=secret":          "unexpected option: pasword",
		"redis://127.0.0.1?master_name=m&replica_only=1":    "need the master",
		"redis://127.0.0.1?addr=127.0.0.1:1&read_only=true": "need the master",
	} {
		_, err := Connect(t.Context(), raw)
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", raw, err, want)
		}
	}
}

func TestRedact(t *testing.T) {
	got := Redact("redis://user:secret@sentinel:26379?master_name=m&password=secret")
	if want := "redis://user:xxxxx@sentinel:26379?master_name=m&password=xxxxx"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPasswordAndDatabase(t *testing.T) {
	server := testserver.Redis(t, "--requirepass", "right secret")
	client, err := Connect(t.Context(), "redis://:right%20secret@"+server.Addr()+"/3")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if info, err := client.ClientInfo(t.Context()).Result(); err != nil || info.DB != 3 {
		t.Errorf("got %+v, %v", info, err)
	}
	for _, raw := range []string{"redis://:wrong-secret@" + server.Addr(), server.URL()} {
		_, err := Connect(t.Context(), raw)
		if err == nil || !strings.Contains(err.Error(), "cannot log in") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", raw, err)
		}
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	_, err = Connect(t.Context(), "redis://"+silent.Addr().String())
	if err == nil || !strings.Contains(err.Error(), "no answer in 4s") {
		t.Errorf("got %v", err)
	}
}

func TestAReplicaAndASentinelAreNamedAsSuch(t *testing.T) {
	master := testserver.Redis(t)
	host, port, _ := net.SplitHostPort(master.Addr())
	replica := testserver.Redis(t, "--replicaof", host, port)
	sentinel := testserver.Redis(t, "--sentinel")
	if err := sentinel.Client().Do(t.Context(), "sentinel", "monitor", "imports", host, port, 1).Err(); err != nil {
		t.Fatal(err)
	}
	const addTheName = "is a Sentinel, so add ?master_name=imports"
	for raw, want := range map[string]string{
		replica.URL():         "is a replica, which cannot be written; name its master, " + master.Addr(),
		sentinel.URL():        addTheName,
		sentinel.URL() + "/2": addTheName,
		sentinel.URL() + "?addr=" + sentinel.Addr(): addTheName,
	} {
		if _, err := Connect(t.Context(), raw); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", raw, err, want)
		}
	}
}

func TestAnACLMayRefuseINFO(t *testing.T) {
	server := testserver.Redis(t, "--user", "importer", "on", ">secret", "~*", "+@all", "-@dangerous")
	client, err := Connect(t.Context(), "redis://importer:secret@"+server.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Info(t.Context()).Err(); err == nil {
		t.Error("the user may ask for INFO after all")
	}
}
