package testserver

import "testing"

func TestRedisKeepsItsPortAndFilesThroughAKill(t *testing.T) {
	s := Redis(t, "--appendonly", "yes", "--appendfsync", "always")
	if err := s.Client().Set(t.Context(), "key", "kept", 0).Err(); err != nil {
		t.Fatal(err)
	}
	s.Kill()
	if s.ping() == nil {
		t.Fatal("a killed server answers")
	}
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	if got, err := s.Client().Get(t.Context(), "key").Result(); got != "kept" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestPostgresKeepsItsDataThroughAKillAndAStop(t *testing.T) {
	s := Postgres(t)
	if first, second := s.NewDatabase(t), s.NewDatabase(t); first == second {
		t.Fatalf("two databases at %s", first)
	}
	if err := s.exec("CREATE TABLE kept ()"); err != nil {
		t.Fatal(err)
	}
	for _, end := range []func(){s.Kill, s.Stop} {
		end()
		if s.exec("SELECT 1") == nil {
			t.Fatal("an ended server answers")
		}
		if err := s.Start(); err != nil {
			t.Fatal(err)
		}
		if err := s.exec("TABLE kept"); err != nil {
			t.Fatal(err)
		}
	}
}
